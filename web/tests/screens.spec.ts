import { AxeBuilder } from "@axe-core/playwright";
import { expect } from "@playwright/test";
import { answer, button, say, test, visit } from "./harness";

const pages = [
  "today",
  "files",
  "lists",
  "changes",
  "connections",
  "activity",
  "usage",
  "schedules",
  "memory",
  "skills",
  "plugins",
  "channels",
  "people",
  "security",
  "nodes",
  "backups",
  "logs",
  "settings",
  "setup",
];
const screens = [
  { name: "desktop", viewport: { width: 1280, height: 800 }, colorScheme: "light" },
  { name: "phone", viewport: { width: 390, height: 800 }, colorScheme: "dark" },
] as const;

for (const { name, viewport, colorScheme } of screens) {
  test(`every page fits a ${name} and passes axe, in ${colorScheme}`, async ({ page }) => {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    async function examine(title: string) {
      await page.screenshot({ path: `test-results/${name}-${title}.png` });
      await expect.soft(page.getByText("This page broke"), title).toHaveCount(0);
      const overflow = await page
        .locator("html, .view, .transcript")
        .evaluateAll((boxes) => Math.max(...boxes.map((box) => box.scrollWidth - box.clientWidth)));
      expect.soft(overflow, `${title} is too wide`).toBe(0);
      const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect
        .soft(
          serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`),
          title,
        )
        .toEqual([]);
    }
    await visit(page, "chat", `web-${name}`);
    await say(page, "What is taking up space in the workspace?");
    await expect(answer(page).getByRole("table")).toBeVisible();
    await examine("chat");
    await answer(page).getByRole("link", { name: "Timeline" }).click();
    await expect(page.getByText("Answered")).toBeVisible();
    await examine("timeline");
    for (const path of pages) {
      await visit(page, path);
      await examine(path);
    }
    if (name === "phone") {
      await button(page, "Menu").click();
      await examine("menu");
      await page.getByRole("link", { name: "Chat", exact: true }).press("Enter");
      await button(page, "Show the chats").click();
      await examine("sessions");
    }
  });
}
