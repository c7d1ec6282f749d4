import { expect } from "@playwright/test";
import { button, control, markup, test, visit } from "./harness";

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
