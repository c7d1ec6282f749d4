import { expect } from "@playwright/test";
import { answer, button, control, markup, row, say, test, visit } from "./harness";

test.use({ viewport: { width: 390, height: 800 } });

test("a note's edit outlasts a reload and a change on disk", async ({ page }) => {
  const note = page.getByRole("textbox", { name: "MEMORY.md" });
  const stored = () => control("read", "workspace/MEMORY.md");
  await visit(page, "memory");
  await note.fill("  - Likes tea\n- Has a cat\n\n");
  await button(page, "Save").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  await page.reload();
  await expect(note).toHaveValue("  - Likes tea\n- Has a cat\n\n");

  await note.fill(`  - Likes rhubarb ${markup}\n- Has a cat\n\n`);
  await control("note", "  - Likes tea\r\n- Has a cat\r\n- Swims\r\n\r\n");
  await page.reload();
  await button(page, "Save").click();
  await expect(page.locator(".toast.failed")).toContainText("changed meanwhile");
  await button(page, "Load the new text and keep my edit").click();
  await expect(note).toHaveValue(`  - Likes rhubarb ${markup}\n- Has a cat\n- Swims\n\n`);
  await button(page, "Save").press("Enter");
  await expect.poll(stored).toMatch(/rhubarb.*Swims/s);
  await page.getByRole("searchbox").fill("rhubarb");
  await expect(row(page, "MEMORY.md")).toContainText(markup);
});

test("people are let in, given a role and invited, and a token stays until it is dismissed", async ({ page }) => {
  await visit(page, "people");
  await expect(row(page, "telegram:1001")).toContainText("let in by the settings");
  await control("stranger", markup);
  await row(page, "telegram:2002").getByRole("button", { name: "Let in" }).click();
  const picker = page.locator(".row", { hasText: "Shut out" }).filter({ hasText: "telegram:2002" }).getByRole("combobox");
  await expect(picker.getByRole("option")).toHaveText(["member", "owner", "viewer"]);
  await picker.selectOption("viewer");
  await expect.poll(() => control("chela", "pairing list")).toContain("viewer");

  await page.getByLabel("Whom to invite").fill("Grandma");
  await button(page, "Invite").dblclick();
  await expect(page.locator(".once")).toContainText(/\w{4}-\w{4}-\w{4}/);
  await expect(page.locator(".once pre")).toBeInViewport();
  await page.screenshot({ path: "test-results/household-people.png" });
  await button(page, "Dismiss it").click();
  await row(page, "Grandma").getByRole("button", { name: "Withdraw" }).click();
  await expect(row(page, "Grandma")).toHaveCount(0);

  await page.getByLabel("Token's name").fill("script");
  await button(page, "Issue a token").dblclick();
  const token = await page.locator(".once pre").innerText();
  await visit(page, "today");
  await visit(page, "people");
  await expect(page.locator(".once pre")).toHaveText(token);
  await button(page, "Dismiss it").click();
  await expect(page.getByText(token)).toHaveCount(0);
  await row(page, "script").getByRole("button", { name: "Revoke" }).click();
  await row(page, "telegram:2002").getByRole("button", { name: "Shut out" }).click();
  await expect(row(page, "script").or(row(page, "telegram:2002"))).toHaveCount(0);
});

test("two writers of a list lose nothing", async ({ page }) => {
  await visit(page, "lists");
  await page.getByLabel("Name").fill("Shopping");
  await page.getByLabel("Who sees it").selectOption("shared");
  await button(page, "Make the list").dblclick();
  await page.getByLabel("Add to Shopping").fill(`milk, ${markup}`);
  await control("owner", "/list add shopping: bread");
  await expect(row(page, "bread")).toBeVisible();
  await button(page, "Add").dblclick();
  await page.getByRole("checkbox", { name: "milk" }).check();
  await expect(button(page, "Clear ticked")).toBeVisible();
  await page.screenshot({ path: "test-results/household-lists.png" });
  await button(page, `Remove ${markup}`).click();
  await expect(page.getByRole("checkbox")).toHaveCount(2);
  await page.reload();
  await expect(page.getByRole("checkbox", { name: "milk" })).toBeChecked();
  await expect(page.getByRole("checkbox", { name: "bread" })).not.toBeChecked();
  await button(page, "Delete Shopping").click();
  await expect(page.getByRole("checkbox")).toHaveCount(0);
});

test("a change shows its diff, and is undone and done again", async ({ page }) => {
  await visit(page, "chat", "web-jot");
  for (const text of ["old words", "new words"]) {
    await say(page, `jot ${text}`);
    await expect.poll(() => control("chela", "trace")).toMatch(new RegExp(`${text}.*Answered`, "s"));
  }
  await expect(answer(page)).toBeVisible();
  await visit(page, "changes");
  const change = row(page, "jot new words");
  await change.getByRole("button", { name: "What changed" }).click();
  await expect(change.locator(".removed, .added")).toHaveText(["-old words", "+new words"]);
  await page.screenshot({ path: "test-results/household-changes.png" });
  await change.getByRole("button", { name: "Undo" }).dblclick();
  await expect(change).toContainText("undone");
  expect(await control("read", "workspace/jotted.txt")).toBe("old words");
  await change.getByRole("button", { name: "Redo" }).press("Enter");
  await expect(change).not.toContainText("undone");
  expect(await control("read", "workspace/jotted.txt")).toBe("new words");
});

test("a calendar is tried, connected, shown in Today without being polled, and removed", async ({ page }) => {
  const dav = async () => (await control("dav")).split(" ");
  const [address = "", user = "", password = ""] = await dav();
  await visit(page, "connections");
  await page.getByLabel("What to connect").selectOption("server");
  await page.getByLabel("Server's address").fill(address);
  await page.getByLabel("Login name").fill(user);
  await button(page, "Continue").click();
  await page.getByLabel("Password").fill("wrong");
  await button(page, "Try and connect").click();
  await expect(page.getByRole("alert")).toContainText("Nothing was saved");
  await page.screenshot({ path: "test-results/household-connect.png" });
  await page.getByLabel("Password").fill(password);
  await button(page, "Try and connect").dblclick();
  await expect(page.locator(".row")).toHaveCount(2);
  expect(await control("read", "chela.json")).not.toContain(password);

  await visit(page, "today");
  await expect(row(page, "Dentist")).toContainText("High Street");
  await page.screenshot({ path: "test-results/household-today.png" });
  await dav(); // It counts the requests since the last time.
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange"))); // This reads every live query again.
  await control("person", "2003 hello");
  await expect(row(page, "asks to be let in")).toBeVisible();
  expect((await dav())[3]).toBe("0");
  await row(page, "asks to be let in").getByRole("link").click();
  await row(page, "telegram:2003").getByRole("button", { name: "Turn away" }).click();

  await visit(page, "connections");
  for (const id of ["home-calendar", "home-contacts"]) {
    await button(page, `Remove ${id}`).press("Enter");
    await expect(row(page, id)).toHaveCount(0);
  }
});
