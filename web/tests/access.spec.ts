import { expect } from "@playwright/test";
import { answer, button, control, markup, newLink, row, say, test, visit } from "./harness";

test("the first load is small", async ({ page }) => {
  const sizes = await page.evaluate(() =>
    [...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")].map(
      (entry) => (entry as PerformanceResourceTiming).encodedBodySize,
    ),
  );
  const total = sizes.reduce((sum, size) => sum + size);
  console.log(`The first load is ${total} bytes in ${sizes.length} requests.`);
  expect(total).toBeGreaterThan(10_000);
  expect(total).toBeLessThan(150_000);
});

test("a link works once, and signing out withdraws its token", async ({ page }) => {
  const link = await newLink();
  await page.goto(link);
  await expect.poll(() => page.url()).not.toContain("code");
  await expect.poll(async () => (await control("chela", "audit --json")).includes("token.rotated")).toBe(true);
  await expect(page.getByRole("textbox", { name: "Message" })).toBeVisible();
  const name = await page.evaluate(() => localStorage.getItem("chela.name"));
  expect(await control("chela", "tokens list")).toContain(name);
  await button(page, "Sign out").click();
  await expect(button(page, "Sign in")).toBeVisible();
  expect(await control("chela", "tokens list")).not.toContain(name);
  await page.goto(link);
  await expect(page.getByRole("alert")).toContainText("has been used");
  await page.getByLabel("token").fill(markup);
  await button(page, "Sign in").click();
  await expect(page.getByRole("alert")).toContainText("does not know this token");
  await page.getByLabel("token").fill(await control("chela", "gateway token"));
  await button(page, "Sign in").click();
  await expect(page.getByRole("textbox", { name: "Message" })).toBeVisible();
});

test("no link points the page at another gateway", async ({ page }) => {
  const own = new URL(page.url()).host;
  const other = new URL(process.env.CONTROL ?? "").host;
  const socket = page.waitForEvent("websocket");
  await page.evaluate((host) => history.replaceState(null, "", `#gatewayUrl=ws://${host}`), other);
  await page.reload();
  expect((await socket).url()).toBe(`ws://${own}/rpc`);
});

test("a first run gets a model and a channel", async ({ page }) => {
  await page.goto(await newLink("fresh"));
  await page.getByRole("link", { name: "Choose a model" }).click();
  await page.getByLabel("Provider").selectOption("custom");
  await page.getByLabel("Model").fill("one");
  await page.getByLabel("Address").fill(process.env.MODEL_URL ?? "");
  await page.getByLabel("API key").fill(process.env.MODEL_KEY ?? "");
  await button(page, "Test and save").click();
  await expect(page.getByText("custom/one answered in")).toBeVisible();

  await page.getByLabel("token").fill(markup);
  await button(page, "Check and connect").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await page.getByLabel("token").fill(process.env.BOT_TOKEN ?? "");
  await button(page, "Check and connect").click();
  await expect(page.getByText("Connected as")).toBeVisible();
  await visit(page, "channels");
  await expect(row(page, "Telegram")).toContainText("running");
  await visit(page, "chat");
  await say(page, "hello");
  await expect(answer(page)).toContainText("echo: hello");
});

test("WhatsApp is linked by its QR code, and unlinked", async ({ page }) => {
  await page.goto(await newLink("fresh"));
  await expect(page.getByRole("link", { name: "Channels" })).toBeVisible();
  await visit(page, "channels");
  await page.getByLabel("Service").selectOption("whatsapp");
  await expect(page.getByText("WhatsApp may ban the number")).toBeVisible();
  await button(page, "Show the QR code").click();
  const code = page.getByRole("img", { name: "QR code" });
  await expect(code).toHaveJSProperty("complete", true);
  const first = (await code.getAttribute("src")) ?? "";
  await control("next-code");
  await expect(code).not.toHaveAttribute("src", first);
  await control("scan");
  await expect(page.getByText("Linked as +15550000000")).toBeVisible();
  await expect.poll(() => control("whatsapp")).toMatch(/\[Chela\].*owner/s);
  await row(page, "Whatsapp").getByRole("button", { name: "Unlink" }).click();
  await expect.poll(() => control("whatsapp")).toContain("LoggedOut:true");
});
