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
  await expect(page.locator(".share", { hasText: "fake/one" })).toContainText(/7\d% of input cached/);
  await button(page, "Change the cap: Spent today").click();
  await expect(page.getByText("of $7.00")).toBeVisible();
});

test("skills, servers and security show what is so", async ({ page }) => {
  await visit(page, "skills");
  await expect(row(page, "packing")).toContainText("<img src=x");
  await row(page, "packing").getByRole("button", { name: "Turn off" }).click();
  await expect(row(page, "packing")).toContainText("Turn on");

  await visit(page, "plugins");
  await button(page, "Reconnect").click();
  await expect(row(page, "notes")).toContainText("no-such-program");

  await visit(page, "security");
  const { sandbox }: { sandbox: { level: string; checks: { ok: boolean }[] } } = JSON.parse(await control("chela", "doctor --json"));
  await expect(page.getByText(`Level: ${sandbox.level}`)).toBeVisible();
  await expect(page.locator(".compact .badge")).toHaveText(sandbox.checks.map((check) => (check.ok ? "enforced" : "not enforced")));
  await button(page, "Verify").click();
  await expect(page.getByText("records is whole")).toBeVisible();

  await visit(page, "logs");
  await expect(page.locator(".log p").first()).toBeVisible();
  await page.getByRole("searchbox").fill(`nothing ${markup}`);
  await expect(page.getByText("No line matches")).toBeVisible();
});

test("settings are checked and saved, and secrets never reach the page", async ({ page }) => {
  const frames: string[] = [];
  page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => frames.push(String(payload))));
  await page.reload();
  await visit(page, "settings", "models");
  await expect(page.getByLabel("models.providers.fake.apiKey").first()).toHaveAttribute("placeholder", "Set, and hidden");
  await page.getByRole("searchbox").fill("shutdown seconds");
  await page.getByLabel("gateway.shutdownSeconds").fill("-1");
  await button(page, "Save changes").click();
  await expect(page.locator(".toast.failed")).toContainText("shutdownSeconds");
  await page.getByLabel("gateway.shutdownSeconds").fill("17");
  await page.getByRole("searchbox").fill("allowed origins");
  await page.getByLabel("allowedOrigins").fill(`https://home.example\n${markup}`);
  await button(page, "Save changes").click();
  await expect(page.locator(".toast")).toContainText("Saved");
  await page.getByRole("searchbox").fill("");
  await page.getByRole("link", { name: "Edit the file" }).click();
  const file = page.getByRole("textbox", { name: "chela.json" });
  await expect(file).toHaveValue(/shutdownSeconds"?: ?17/);
  await file.fill(`// ${markup}\n${await file.inputValue()}`);
  await button(page, "Save").click();
  await expect.poll(() => control("read", "chela.json")).toContain(`// ${markup}`);
  expect(frames.join()).toContain("shutdownSeconds");
  for (const secret of [process.env.MODEL_KEY, process.env.BOT_TOKEN]) expect(frames.join()).not.toContain(secret);
});
