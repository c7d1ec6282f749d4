import { expect } from "@playwright/test";
import { button, control, markup, row, test, visit } from "./harness";

test("a job is typed across pages and a reload, added once, changed, run and removed", async ({ page }) => {
  await visit(page, "schedules");
  await page.getByLabel("Kind").selectOption("agentTurn");
  await page.getByLabel("Message").fill(markup);
  await page.getByLabel("When").fill(markup);
  await visit(page, "usage");
  await page.reload();
  await visit(page, "schedules");
  await button(page, "Schedule").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await expect(page.getByLabel("Message")).toHaveValue(markup);
  await page.getByLabel("When").fill("every year on March 14");
  await button(page, "Schedule").dblclick({ delay: 60 });
  await expect(page.getByText("Scheduled: ")).toBeVisible();
  await expect(page.getByLabel("Message")).toHaveValue("");
  await expect(button(page, "Run now")).toHaveCount(1);

  await button(page, "Edit").click();
  const form = page.locator(".rows .form");
  await form.getByLabel("Name").fill("Almanac");
  await form.getByLabel("When").fill("weekdays 7:30");
  await page.reload();
  await button(page, "Save").click();
  await expect(row(page, "Almanac")).toContainText("7:30");
  await expect(row(page, "Almanac")).toContainText(markup);

  await control("owner", "hello");
  await expect.poll(() => control("received")).toContain("echo: hello");
  await control("block", "yes");
  await button(page, "Run now").click();
  const runs = page.locator(".card", { hasText: "Recent runs" });
  await expect(runs).toContainText(/Not delivered: .*blocked/);
  await control("block", "no");
  await button(page, "Pause").click();
  await expect(row(page, "Almanac")).toContainText("paused");
  await button(page, "Remove").click();
  await expect(page.getByText("Nothing is scheduled")).toBeVisible();
  await expect(runs.getByRole("link").first()).toHaveText("Almanac");
  await control("owner", "and now?");
  await expect.poll(() => control("received")).toContain("This reached no chat");
});

test("a job says so if jobs are off, and the list follows a change from elsewhere", async ({ page }) => {
  await visit(page, "schedules");
  await control("chela", "config set cron.enabled false");
  await expect(page.getByRole("alert")).toContainText("cron.enabled");
  await page.getByLabel("Message").fill("Morning briefing");
  await page.getByLabel("When").fill("every year on March 14");
  await button(page, "Schedule").click();
  await expect(page.getByText("Saved, but it will not run.")).toBeVisible();
  await control("chela", "config set cron.enabled true");
  await expect(row(page, "Morning briefing")).toContainText("next");
});

test.describe("in another zone than the gateway's", () => {
  test.use({ timezoneId: "Asia/Tokyo", locale: "en-GB" });
  test("a time is the browser's", async ({ page }) => {
    await visit(page, "schedules");
    await page.getByLabel("Message").fill("Ring the dentist");
    await page.getByLabel("When").fill("in 3 days at 8:30");
    await button(page, "Schedule").click();
    await expect(row(page, "Ring the dentist")).toContainText(/next .*8:30/);
    await row(page, "Ring the dentist").getByRole("button", { name: "Remove" }).click();
    await expect(row(page, "Ring the dentist")).toHaveCount(0);
  });
});

test("a second tab follows a draft, and has nothing left to send once the first has sent it", async ({ page }) => {
  await visit(page, "schedules");
  await page.getByLabel("Message").fill("Descale the kettle");
  const other = await page.context().newPage();
  await other.goto(page.url());
  await expect(other.getByLabel("Message")).toHaveValue("Descale the kettle");
  await page.getByLabel("When").fill("every year on March 14");
  await expect(other.getByLabel("When")).toHaveValue("every year on March 14");
  await button(page, "Schedule").click();
  await expect(other.getByLabel("Message")).toHaveValue("");
  await row(page, "Descale the kettle").getByRole("button", { name: "Remove" }).click();
  await expect(row(page, "Descale the kettle")).toHaveCount(0);
});
