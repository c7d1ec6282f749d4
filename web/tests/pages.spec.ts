import { expect } from "@playwright/test";
import { button, control, markup, row, test, visit } from "./harness";

test("Activity explains a refused reply, and retries it", async ({ page }) => {
  await control("block", "yes");
  await control("owner", `lost ${markup}`);
  await expect.poll(() => control("chela", "trace")).toContain("Refused by telegram:1001");
  await visit(page, "activity");
  await page.getByRole("link", { name: `lost ${markup}` }).click();
  await expect(page.locator(".model-step")).toContainText("4,000 in, 3,100 of them cached · 120 out · $0.0054");
  await expect(page.locator(".step.failed")).toContainText("blocked");
  await control("block", "no");
  await button(page, "Retry").click();
  await expect(page.getByText("Delivered to telegram:1001")).toBeVisible();
  expect(await control("received")).toContain("echo: lost");
  expect(await control("chela", "trace")).toContain("4000 in (3100 cached), 120 out, $0.0054");

  await visit(page, "usage");
  await expect(page.locator(".share", { hasText: "fake/one" })).toContainText("78% of input cached");
  await button(page, "Change the cap: Spent today").click();
  await expect(page.getByText("of $7.00")).toBeVisible();
});

test("memory is edited and searched", async ({ page }) => {
  await visit(page, "memory");
  for (const text of ["- Likes tea", `- Likes rhubarb ${markup}`]) {
    await page.getByRole("textbox", { name: "MEMORY.md" }).fill(text);
    await button(page, "Save").click();
    await expect.poll(() => control("read", "workspace/MEMORY.md")).toBe(text);
    await expect(page.getByText("Saved.")).toBeVisible();
  }
  await page.getByRole("searchbox").fill("rhubarb");
  await expect(row(page, "MEMORY.md")).toContainText(markup);
});

test("people and tokens show what is so", async ({ page }) => {
  await control("stranger", markup);
  await expect.poll(() => control("chela", "pairing list")).toContain("2002");
  await visit(page, "people");
  await button(page, "Let in").click();
  await expect(row(page, "telegram:2002")).toContainText("Shut out");
  await page.getByLabel("Name").fill(markup);
  await button(page, "Issue a token").click();
  await expect(page.getByRole("alert")).toContainText("lower-case");
  await page.getByLabel("Name").fill("script");
  await button(page, "Issue a token").click();
  await row(page, "script").getByRole("button", { name: "Revoke" }).click();
  await expect(row(page, "script")).toHaveCount(0);
});
