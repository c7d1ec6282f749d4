import { test as base, expect, type Page } from "@playwright/test";

/** Text that would run or load something if a page took it for HTML. */
export const markup = "<img src=x onerror=alert(1)><script>alert(2)</script>";

export const pixel = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

/** Asks e2e/dashboard_test.go to do something. */
export async function control(action: string, body = "") {
  const answer = await fetch(`${process.env.CONTROL}/${action}`, { method: "POST", body });
  return (await answer.text()).trim();
}

export const newLink = (install = "chela") => control(install, "dashboard --no-open --local");

export async function visit(page: Page, ...path: string[]) {
  await page.goto(new URL(`#/${path.map(encodeURIComponent).join("/")}`, page.url()).href);
  await page.evaluate(() => new Promise(requestAnimationFrame));
  await expect(page.locator(".loading")).toHaveCount(0, { timeout: 60_000 });
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const row = (page: Page, text: string) => page.locator(".row", { hasText: text }).first();
export const answer = (page: Page) => page.locator(".answer:not(.live)").last();

export async function say(page: Page, text: string) {
  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill(text);
  await box.press("Enter");
  await expect(box).toHaveValue("");
}

/** Each test's page is signed in, and may throw nothing, run no markup and ask no other host. */
export const test = base.extend({
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on(
      "request",
      (request) => /^(data:|blob:|http:\/\/127\.0\.0\.1:\d+\/(#|$|dashboard\/))/.test(request.url()) || faults.push(request.url()),
    );
    page.on("dialog", (dialog) =>
      dialog.type() === "alert" ? faults.push("alert") : dialog.accept(dialog.message().includes("cap") ? "7" : markup),
    );
    await control("start"); // A failed test may have left the gateway down.
    await page.goto(await newLink());
    await expect(page.getByRole("textbox", { name: "Message" })).toBeVisible();
    await use(page);
    expect(faults).toEqual([]);
    await expect(page.locator("img[onerror], body script")).toHaveCount(0);
  },
});
