import { expect } from "@playwright/test";
import { button, control, markup, newLink, row, test, visit } from "./harness";

test("the whole log is searched, by words and by level", async ({ page }) => {
  await visit(page, "logs");
  await expect(page.locator(".log p").first()).toBeVisible();
  await page.getByRole("searchbox").fill("long ago");
  await expect(page.locator(".log p").first()).toContainText("long ago 1199");
  await expect(page.locator(".log p")).toHaveCount(200);
  await button(page, "Show earlier lines").click();
  await expect(page.locator(".log p")).toHaveCount(400);
  await page.getByLabel("Level").selectOption("error");
  await expect(page.locator(".log p")).toHaveText([/ERROR long ago it broke/]);
  await page.getByRole("searchbox").fill(`nothing ${markup}`);
  await expect(page.getByText("No line of the whole log matches")).toBeVisible();
});

test("a node is approved, renamed and removed", async ({ page }) => {
  await visit(page, "nodes");
  await control("node", new URL(page.url()).origin);
  await expect(row(page, "laptop")).toContainText(/read files in .*docs/);
  await button(page, "Approve").click();
  await expect(row(page, "laptop")).toContainText("connected");
  await button(page, "Rename").click();
  await page.getByLabel("Name").fill("study");
  await page.setViewportSize({ width: 390, height: 800 });
  await page.screenshot({ path: "test-results/phone-node.png" });
  await button(page, "Save").click();
  await row(page, "study").getByRole("button", { name: "Remove" }).click();
  await expect(page.getByText("No machine is paired")).toBeVisible();
});

test("an account is added, its owner let in, and the account removed", async ({ page }) => {
  await page.goto(await newLink("fresh"));
  await expect(page.getByRole("link", { name: "Channels" })).toBeVisible();
  await visit(page, "channels");
  // The first run's test has added the default account, unless this file runs alone.
  if (!(await control("fresh", "channels list")).match(/telegram.* on/)) {
    await page.getByLabel("token").fill(process.env.BOT_TOKEN ?? "");
    await button(page, "Check and connect").click();
  }
  await expect(page.getByText("Let yourself in on Telegram")).toBeVisible();
  await control("fresh-owner", "hello");
  await button(page, "That is me").click();
  await expect(page.getByText("Let yourself in on Telegram")).toHaveCount(0);
  expect(await control("fresh", "pairing list")).toMatch(/1001.*owner/);
  await row(page, "Telegram").getByRole("button", { name: "Remove" }).click();
  await expect(row(page, "Telegram")).toHaveCount(0);
});

test("a restore says what is lost, keeps the present, and leaves the page signed in", async ({ page }) => {
  await control("write", "workspace/plan.txt\nbefore");
  const made = (await control("chela", "backup")).split("/").at(-1) ?? "";
  // This browser's token is newer than the backup.
  await button(page, "Sign out").click();
  await expect(button(page, "Sign in")).toBeVisible();
  await page.goto(await newLink());
  await expect(page.getByRole("textbox", { name: "Message" })).toBeVisible();
  await control("write", "workspace/plan.txt\nafter");
  await visit(page, "backups");
  await button(page, "Back up now").dblclick({ delay: 60 });
  await expect(page.locator(".row", { hasText: "Manual" })).toHaveCount(2);
  await page.setViewportSize({ width: 390, height: 800 });
  await row(page, made).getByRole("button").click();
  await expect(page.getByText("will be gone")).toBeVisible();
  await page.screenshot({ path: "test-results/phone-restore.png" });
  await button(page, "Restore and restart").click();
  await expect(page.getByText("Restored the backup of")).toBeVisible({ timeout: 60_000 });
  expect(await control("read", "workspace/plan.txt")).toBe("before");
  await expect(row(page, "Before a restore")).toBeVisible();
});
