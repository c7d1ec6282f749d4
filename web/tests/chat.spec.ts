import { expect } from "@playwright/test";
import { answer, button, control, markup, pixel, say, test, visit } from "./harness";

test("Markdown is shown, and markup stays text", async ({ page }) => {
  await visit(page, "chat", "markup");
  await say(page, `${markup} **bold** [bad](javascript:alert(3)) ![picture](${process.env.CONTROL}/picture.png)`);
  await expect(answer(page)).toContainText(`echo: ${markup}`);
  await expect(answer(page).locator("strong")).toHaveText("bold");
  await expect(answer(page).locator(".markdown a")).toHaveText(["picture"]);

  await say(page, `run echo '${markup}'`);
  await expect(answer(page)).toContainText("result:");
  for (const fold of await page.locator(".fold summary").all()) await fold.click();
  await expect(page.locator(".fold p")).toContainText(markup);
  await expect(page.locator(".fold pre").last()).toContainText(markup);

  await button(page, "Rename").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(markup);
  await say(page, `fail ${markup}`);
  await page.getByRole("link", { name: "See what happened" }).click();
  await expect(page.locator(".step.failed")).toContainText("Failed");
  await page.goBack();
  await button(page, "Delete").click();
  await expect(page.locator(".entry")).toHaveCount(0);
  await expect(page.locator(".toast")).toContainText("backup");
});

test("the blocks of a reply lose nothing", async ({ page }) => {
  await visit(page, "chat", "blocks");
  const blocks = [
    "|a|b|\n|-|-:|\n|1<br>2|`x|y`|3|",
    "3. c\n7. g",
    "- [x] tea",
    "> [!NOTE]\n> Mind",
    "$$\na\n=\nb^2\n- c\n$$",
    ">50% agree",
    "[1]: note",
  ];
  await say(page, `these\n\n${blocks.join("\n\n")}`);
  await expect(answer(page).locator("td")).toHaveText(["1\n2", "x|y", "3"], { useInnerText: true });
  await expect(answer(page).locator("ol li").last()).toHaveAttribute("value", "7");
  await expect(answer(page).locator("blockquote strong")).toHaveText("NOTE");
  for (const text of ["☑ tea", "a = b² - c", ">50% agree", "[1]: note"]) await expect(answer(page)).toContainText(text);
});

test("a reply survives a restart in its middle", async ({ page }) => {
  await visit(page, "chat", "restart");
  await say(page, "slowly the end");
  await expect(page.locator(".live")).toContainText("Once upon");
  await control("kill");
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await expect(page.locator(".live")).not.toContainText("the end");
  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill("typed while away");
  await box.press("Enter");
  await expect(page.getByRole("alert")).toContainText("cannot be reached");
  await control("start");
  await expect(answer(page)).toContainText("the end");
  await expect(page.locator(".answer")).toHaveCount(1);
  await expect(page.locator(".bubble")).toHaveText(["slowly the end"]);
  await expect(box).toHaveValue("typed while away");
});

test("it reconnects from 800 ms, times 1.7, up to 15 s", async ({ page }) => {
  await page.routeWebSocket(/rpc/, (socket) => socket.close());
  await page.addInitScript(() => {
    const pauses: number[] = [];
    const real = window.setTimeout;
    const hurried = (action: () => void, ms = 0) =>
      ms >= 800 && ms <= 15_000 && pauses.push(Math.round(ms)) ? real(action, pauses.length < 8 ? 0 : 60_000) : real(action, ms);
    Object.assign(window, { pauses, setTimeout: hurried });
  });
  await page.reload();
  await expect.poll(() => page.evaluate("pauses")).toEqual([800, 1360, 2312, 3930, 6682, 11359, 15000, 15000]);
});

test("a turn can be stopped, steered and approved", async ({ page }) => {
  await visit(page, "chat", "turns");
  const box = page.getByRole("textbox", { name: "Message" });
  await say(page, "run sleep 600");
  await expect(page.getByRole("img", { name: "Running" })).toBeVisible();
  await button(page, "Stop").click();
  await expect(page.locator(".aside")).toHaveText("Stopped.");

  await say(page, "run until [ -e memory/go.md ]; do sleep 0.1; done");
  await expect(page.getByRole("img", { name: "Running" })).toBeVisible();
  await box.fill("turn left");
  await button(page, "Steer").click();
  await expect(page.getByText("Joins at the next step")).toBeVisible();
  await control("chela", 'gateway call memory.set --params {"path":"memory/go.md","base":"","text":"go"}');
  await expect(answer(page)).toContainText("echo: turn left");
  await expect(page.locator(".bubble", { hasText: "turn left" })).toHaveCount(1);
  await answer(page).getByRole("link", { name: "Timeline" }).click();
  await expect(page.getByText("A message joined the turn")).toBeVisible();
  await page.goBack();

  await say(page, `elevate echo 'allowed ${markup}' # \u202e`);
  await expect(page.locator(".approval")).toContainText("# \\u202e");
  await expect(page.locator(".approval")).toContainText(markup);
  await page.reload();
  await button(page, "Allow once").click();
  await expect(answer(page)).toContainText(`result: allowed ${markup}`);
});

test("attachments, commands, pickers and search work", async ({ page }) => {
  await page.getByRole("combobox", { name: "Agent" }).selectOption("work");
  await expect(page).toHaveURL(/agent%3Awork/);
  await expect(page.getByRole("heading", { name: "New chat" })).toBeVisible();
  await page.getByRole("combobox", { name: "Model" }).selectOption("fake/two");
  await page.locator("input[type=file]").setInputFiles([
    { name: "dot.png", mimeType: "image/png", buffer: pixel },
    { name: `${markup}.txt`, mimeType: "text/plain", buffer: Buffer.from("\ufeffquince jam", "utf16le") },
  ]);
  await expect(button(page, "Remove dot.png")).toBeVisible();
  await say(page, "Look here");
  await expect(answer(page)).toContainText(/I see 1 image.*quince jam.*two/s);
  await expect(page.getByRole("img", { name: "Attached" })).toBeVisible();

  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill("/stat");
  await expect(page.locator(".commands")).toContainText("/status");
  await box.press("Tab");
  await box.press("Enter");
  await expect(page.locator(".aside")).toContainText("fake/two");

  await control("owner", "marmalade from Telegram");
  await expect.poll(() => control("received")).toContain("marmalade");
  await page.getByRole("searchbox").fill("marmalade");
  await page.locator(".items a", { hasText: "echo: marmalade" }).click();
  await expect(page.locator(".found")).toContainText("echo: marmalade");
});

test("10,000 messages scroll with few in the page", async ({ page }) => {
  await visit(page, "chat", "long");
  await expect(page.getByText("Line 9999 of a long talk")).toBeInViewport();
  const scrolled = await page.locator(".transcript").evaluate(async (view) => {
    const frames: number[] = [];
    let most = 0;
    for (let last = performance.now(); !view.querySelector(".entry")?.textContent?.startsWith("Line 0 "); ) {
      view.scrollTop = view.scrollTop ? 0 : 1;
      await new Promise(requestAnimationFrame);
      frames.push(performance.now() - last);
      last = performance.now();
      most = Math.max(most, view.querySelectorAll(".entry").length);
    }
    frames.sort((a, b) => a - b);
    return { most, median: frames[frames.length >> 1], p95: frames[Math.floor(frames.length * 0.95)] };
  });
  console.log("Scrolling to the start, with frames in ms:", scrolled);
  expect(scrolled.most).toBeLessThanOrEqual(240);
  await button(page, "Jump to the latest").click();
  await expect(page.getByText("Line 9999 of a long talk")).toBeInViewport();
});
