// What a slow line, a second tab or a second tap must not spoil.
import { expect } from "@playwright/test";
import { button, row, test, visit } from "./harness";

test.use({ hasTouch: true, viewport: { width: 390, height: 800 } });

test("entries typed ahead of a slow line stay apart, and a double tap ticks once", async ({ page }) => {
  await page.routeWebSocket(/rpc/, (socket) => {
    socket.connectToServer().onMessage((frame) => setTimeout(() => socket.send(frame), 200));
  });
  await page.reload();
  await visit(page, "lists");
  await page.getByLabel("Name").fill("Orchard");
  await button(page, "Make the list").click();
  await page.getByLabel("Add to Orchard").pressSequentially("apples\npears\nplums\n");
  await expect(page.locator(".item label span")).toHaveText(["apples", "pears", "plums"]);

  await page.getByText("pears").dblclick();
  await expect(page.locator(".ticked")).toHaveText(["pears"]);
  await page.getByText("apples").tap();
  await expect(page.locator(".ticked")).toHaveCount(2);
  await button(page, "Delete Orchard").click();
  await expect(page.getByLabel("Add to Orchard")).toHaveCount(0);
});

test("an edit of a job does not overwrite another unseen", async ({ page, context }) => {
  await visit(page, "schedules");
  await page.getByLabel("Message").fill("Dentist");
  await page.getByLabel("When").fill("in 5 days at 9:00");
  await button(page, "Schedule").click();
  await expect(row(page, "Dentist")).toBeVisible();
  const other = await context.newPage();
  await other.goto(page.url());
  await row(other, "Dentist").getByRole("button", { name: "Edit" }).click();
  await other.locator(".rows .form").getByLabel("Message").fill("Dentist, bring the card");
  await page.locator(".rows .form").getByLabel("Message").fill("Doctor");
  await button(other, "Save").click();
  await expect(row(other, "bring the card")).toBeVisible();
  await other.close();

  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText("nothing was saved");
  await expect(page.getByText(/It is now "Dentist, bring the card"/)).toBeVisible();
  await button(page, "Go on with my edit").click();
  await button(page, "Save").click();
  await expect(row(page, "Doctor").locator(".title")).toHaveText("Doctor");
  await row(page, "Doctor").getByRole("button", { name: "Remove" }).click();
  await expect(row(page, "Doctor")).toHaveCount(0);
});

test("an empty file leaves the others attached", async ({ page }) => {
  await page.locator("input[type=file]").setInputFiles([
    { name: "empty.txt", mimeType: "text/plain", buffer: Buffer.from("") },
    { name: "full.txt", mimeType: "text/plain", buffer: Buffer.from("text") },
  ]);
  await expect(page.getByRole("alert")).toHaveText("empty.txt was left out: it is empty.");
  await button(page, "Remove full.txt").click();
});
