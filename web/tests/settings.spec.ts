import { expect, type Page } from "@playwright/test";
import { button, control, markup, row, test, visit } from "./harness";

const origins = (page: Page) => page.getByLabel("allowedOrigins");
const file = (page: Page) => page.getByRole("textbox", { name: "chela.json" });
const saved = () => control("read", "chela.json");
const stored = (page: Page) => page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }]));

async function saveChanges(page: Page) {
  await button(page, "Save changes").click();
  await expect(page.locator(".unsaved")).toHaveCount(0);
}

let original = "";
test.beforeEach(async () => {
  original = await saved();
});
test.afterEach(async () => {
  await control("write", `chela.json\n${original}`);
  await control("chela", "config reload");
});

test("an edit outlasts a reload and a refusal, and keeps the model that was a string", async ({ page }) => {
  await visit(page, "settings", "agents");
  await page.getByLabel("agents.defaults.model.fallbacks").fill("nosuch/model");
  await visit(page, "logs");
  await page.reload();
  await visit(page, "settings", "agents");
  await button(page, "Save changes").click();
  await expect(page.locator(".toast.failed")).toContainText('The provider "nosuch" is unknown');
  await page.getByLabel("agents.defaults.model.fallbacks").fill("fake/two");
  await saveChanges(page);
  expect(JSON.parse(await control("chela", "config get agents.defaults.model --json"))).toEqual({
    primary: "fake/one",
    fallbacks: ["fake/two"],
  });
  await visit(page, "security");
  await expect(row(page, "Settings changed")).toContainText(/fallbacks.*From the dashboard/);
});

test("two tabs that add to one list lose nothing", async ({ page, context }) => {
  const other = await context.newPage();
  await other.goto(page.url());
  await visit(other, "settings", "gateway");
  await visit(page, "settings", "gateway");
  await origins(other).fill("https://one.example");
  await origins(page).fill("https://two.example");
  await saveChanges(other);
  await button(page, "Save changes").click();
  await expect(page.locator(".toast.failed")).toContainText("changed elsewhere");
  await expect(origins(page)).toHaveValue("https://two.example");
  await page.setViewportSize({ width: 390, height: 800 });
  await expect(button(page, "Keep both")).toBeVisible();
  await page.screenshot({ path: "test-results/phone-conflict.png" });
  await button(page, "Keep both").click();
  await saveChanges(page);
  await expect(origins(other)).toHaveValue("https://one.example\nhttps://two.example");
});

test("a secret stays when its field is emptied, goes to .env, and never reaches the page or its storage", async ({ page }) => {
  const frames: string[] = [];
  page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => frames.push(String(payload))));
  await page.reload();
  await visit(page, "settings", "tools");
  const key = page.getByLabel("tools.web.search.apiKey").first();
  await key.fill("typed-search-key");
  await visit(page, "logs");
  expect(await stored(page)).not.toContain("typed-search-key");
  await visit(page, "settings", "tools");
  await saveChanges(page);
  expect(await saved()).not.toContain("typed-search-key");
  expect(await control("read", ".env")).toContain("typed-search-key");

  await key.fill("x");
  await key.press("Backspace");
  await expect(key).toHaveAttribute("placeholder", "Set, and hidden");
  await expect(page.locator(".unsaved")).toHaveCount(0);
  await page.locator(".setting", { has: key }).getByRole("button", { name: "Remove" }).click();
  await saveChanges(page);
  await expect(key).toHaveAttribute("placeholder", "Not set");
  expect(frames.join()).toContain("shutdownSeconds");
  for (const secret of ["typed-search-key", process.env.MODEL_KEY, process.env.BOT_TOKEN]) expect(frames.join()).not.toContain(secret);
});

test("a broken file is mended, and an edit of it does not undo a change on disk", async ({ page }) => {
  const broken = `${original.replace("{", '{ tools: { web: { search: { apiKey: "written-key" } } },')}\n oops`;
  await control("write", `chela.json\n${broken}`);
  await visit(page, "settings");
  await page.getByRole("link", { name: "Mend the file" }).click();
  await expect(file(page)).toHaveValue(/oops/);
  const shown = await file(page).inputValue();
  expect(shown).not.toContain("written-key");
  await file(page).fill(shown.replace("oops", `// ${markup}`));
  await visit(page, "logs");
  expect(await stored(page)).not.toContain("onerror");
  await control("write", `chela.json\n// on disk\n${broken}`);
  await visit(page, "settings", "file");
  await button(page, "Save").click();
  await expect(page.getByText("changed since you read it")).toBeVisible();
  await expect(page.getByRole("textbox", { name: "The file as it is now" })).toHaveValue(/on disk/);
  await button(page, "Go on with my text").click();
  await button(page, "Save").click();
  await expect(page.locator("output")).toContainText("Saved");
  expect(await saved()).toContain(markup);
  expect(await control("read", ".env")).toContain("written-key");
});

test("a model that does not answer is not saved", async ({ page }) => {
  await visit(page, "setup");
  await page.getByLabel("Provider").selectOption("custom");
  await page.getByLabel("Model").fill("one");
  await page.getByLabel("Address").fill(`${process.env.CONTROL}/no-model`);
  await page.getByLabel("API key").fill("a-wrong-key");
  await button(page, "Test and save").click();
  await expect(page.getByRole("alert")).toContainText("nothing was changed");
  await expect(page.getByLabel("API key")).toHaveValue("a-wrong-key");
  expect(await saved()).toBe(original);
});

test("a skill is turned off for one agent", async ({ page }) => {
  await visit(page, "skills");
  await expect(row(page, "packing")).toContainText("<img src=x");
  await page.getByLabel("Agent").selectOption("work");
  await expect(row(page, "packing")).toHaveCount(0);
  await row(page, "laundry").getByRole("button", { name: "Turn off" }).click();
  await expect(row(page, "laundry")).toContainText("Turn on");
  await page.getByLabel("Agent").selectOption("main");
  await expect(row(page, "laundry")).toContainText("ready");
});

test("a plugin that fails names its folder, and is retried and turned off", async ({ page }) => {
  await control("write", 'plugins/dice/plugin.json\n{ "id": "dice", "main": "index.js" }');
  await control("write", 'plugins/dice/index.js\nthrow new Error("no dice");');
  await visit(page, "plugins");
  await button(page, "Reconnect").click();
  await expect(row(page, "notes")).toContainText("no-such-program");
  await button(page, "Turn on").click();
  await expect(row(page, "dice")).toContainText(/plugins\/dice.*no dice/);
  await control("write", "plugins/dice/index.js\nmodule.exports = () => {};");
  await button(page, "Retry").click();
  await expect(page.getByText("dice is running")).toBeVisible();
  await button(page, "Turn off").click();
  await expect(row(page, "dice")).toContainText("disabled");
});

test("Security and the doctor name what is shared", async ({ page }) => {
  await control("chela", 'config set tools.exec.folders.read ["~"]');
  type Report = { level: string; checks: { ok: boolean }[]; shared: { path: string }[] };
  const [doctor] = await Promise.all([control("chela", "doctor --json"), visit(page, "security")]);
  const { sandbox }: { sandbox: Report } = JSON.parse(doctor);
  await expect(page.getByText(`Level: ${sandbox.level}`)).toBeVisible();
  await expect(page.locator(".compact .badge")).toHaveText(sandbox.checks.map((check) => (check.ok ? "enforced" : "not enforced")));
  await expect(row(page, "The user's home is hidden")).toContainText("not enforced");
  await expect(row(page, "can be read").locator(".title")).toHaveText(sandbox.shared.map(({ path }) => path));
  await button(page, "Verify").click();
  await expect(page.getByText("records is whole")).toBeVisible();
});
