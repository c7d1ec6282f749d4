import { expect } from "@playwright/test";
import { answer, button, control, markup, pixel, row, say, test, visit } from "./harness";

test("a double click answers one approval, and not the next", async ({ page }) => {
  await visit(page, "chat", "twice");
  await say(page, "twice");
  await button(page, "Allow once").dblclick({ delay: 150 });
  await expect(page.locator(".approval")).toContainText("echo second");
  await page.reload();
  await expect(page.locator(".approval")).toContainText("echo second");
  await button(page, "Deny").click();
  await expect(page.locator(".approval")).toHaveCount(0);
});

test("Stop keeps the text so far, and what is queued outlasts it and a reload", async ({ page }) => {
  await visit(page, "chat", "stopping");
  await say(page, "lazily on and on and on and on and on and on");
  await expect(page.locator(".live")).toContainText("Once upon");
  await say(page, "next, please");
  await page.reload();
  await expect(page.locator(".asked", { hasText: "next, please" })).toContainText("Queued");
  await button(page, "Stop").click();
  await expect(answer(page)).toContainText("echo: next, please");
  await page.reload();
  await expect(page.locator(".answer").first()).toContainText(/^Once upon.*Stopped\./s);
  await expect(page.locator(".bubble")).toHaveCount(2);
});

test("a hit opens a conversation from before /new, and more hits can be shown", async ({ page }) => {
  await visit(page, "chat", "old");
  await say(page, `${"unabbreviated ".repeat(9)}Gooseberry fool`);
  await expect(answer(page)).toContainText("fool");
  await say(page, "/new");
  await expect(page.locator(".entry")).toHaveCount(0);
  await page.getByRole("searchbox").fill("gooseberry");
  await expect(page.locator(".excerpt").last()).toHaveText(/^…(unabbreviated )+Gooseberry fool$/);
  await page.locator("mark", { hasText: "Gooseberry" }).last().click();
  await expect(page.locator(".found")).toContainText("Gooseberry fool");
  await expect(answer(page)).toContainText("echo:");
  await page.getByRole("combobox", { name: "Conversation" }).selectOption("");
  await expect(page.locator(".entry")).toHaveCount(0);

  await page.getByRole("searchbox").fill("talk");
  await expect(page.locator("mark")).toHaveCount(20);
  await button(page, "Show more").last().click();
  await expect(page.locator("mark")).toHaveCount(70);
  await page.getByRole("searchbox").fill("Line 5000");
  await page.locator("mark", { hasText: "Line 5000" }).click();
  await expect(page.locator(".found")).toBeInViewport();
  await expect(page.getByText("Line 5001 of")).toBeInViewport();
});

test("a group has its name, and each bubble its speaker", async ({ page }) => {
  await control("group", "Mum: who cooks?");
  await page.getByRole("link", { name: "Kitchen table" }).click();
  await expect(answer(page)).toContainText("who cooks");
  await control("group", "Grandpa: I do");
  await expect(page.locator(".speaker")).toHaveText(["Mum", "Grandpa"]);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Kitchen table");
});

test("files outlast a reload, are folded, and can be saved and deleted", async ({ page }) => {
  await visit(page, "chat", "files");
  const notes = `${markup}\n${"A line of the minutes.\n".repeat(200)}`;
  await page.locator("input[type=file]").setInputFiles([
    { name: "Club minutes.html", mimeType: "text/html", buffer: Buffer.from(notes) },
    { name: "spot.png", mimeType: "image/png", buffer: pixel },
  ]);
  await page.getByRole("textbox", { name: "Message" }).fill("Keep these");
  await button(page, "Record").click();
  await page.waitForTimeout(500); // A recording takes real time.
  await button(page, "End the recording").click();
  await expect(button(page, "Remove voice-note.webm")).toBeVisible();
  await visit(page, "usage");
  await visit(page, "chat", "files");
  await page.reload();
  await expect(button(page, "Remove spot.png")).toBeVisible();
  await button(page, "Send").click();
  await expect(answer(page)).toContainText("I see 1 image");
  await expect(page.locator(".bubble")).not.toContainText("A line of");
  await expect(page.locator(".bubble audio")).toHaveCount(1);
  await page.locator(".bubble summary", { hasText: "Club_minutes.html" }).click();
  await expect(page.locator(".bubble")).toContainText("A line of");

  await say(page, "run cp media/inbound/*spot.png copy.png");
  await expect(answer(page)).toContainText("result:");
  await say(page, "send copy.png");
  await expect(page.getByRole("img", { name: "copy.png" })).toHaveJSProperty("naturalWidth", 1);
  await expect(answer(page)).not.toContainText("MEDIA");

  await visit(page, "files");
  const saving = page.waitForEvent("download");
  await button(page, "Download Club_minutes.html").click();
  expect(Buffer.concat(await (await (await saving).createReadStream()).toArray()).toString()).toBe(notes);
  await expect(button(page, "Open Club_minutes.html")).toHaveCount(0);
  await button(page, "Delete Club_minutes.html").click();
  await expect(page.getByText("Club_minutes")).toHaveCount(0);
});

test("the model's buttons are shown, and answered once", async ({ page }) => {
  await visit(page, "chat", "buttons");
  await say(page, "choose");
  await expect(page.locator(".question")).toContainText("Which day?");
  await visit(page, "today");
  await row(page, "Which day?").getByRole("link").click();
  await page.reload();
  await button(page, "Sunday").dblclick();
  await expect(answer(page)).toContainText("echo: Sunday");
  await expect(page.locator(".question")).toContainText("✓ Sunday");
  await expect(page.locator(".bubble")).toHaveCount(2);
});

test("Activity says why a reply waits, and runs a failed message again", async ({ page }) => {
  await visit(page, "activity");
  await control("block", "down");
  await control("owner", "anybody there");
  await expect(row(page, "echo: anybody there")).toContainText(/next try.*Bad Gateway.*waiting/s);
  await control("block", "no");
  await expect(page.getByText("Replies that have not arrived")).toHaveCount(0, { timeout: 60_000 });

  await control("owner", "fail for now");
  await row(page, "fail for now").getByRole("button", { name: "Retry" }).dblclick();
  await expect(page.locator(".step.failed")).toContainText("Failed");
  await visit(page, "activity");
  await expect(page.getByRole("link", { name: "fail for now" })).toHaveCount(2);

  await visit(page, "usage");
  await page.getByLabel("Period").selectOption("Today");
  await expect(page.locator(".share", { hasText: "fake/one" })).toBeVisible();
});
