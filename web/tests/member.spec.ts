import { expect } from "@playwright/test";
import { answer, button, control, row, say, test, visit } from "./harness";

const chat = "2004";
const sent = () => control("sent-to", chat);

// A chat gets a link only if the gateway has an address. The test opens its code on loopback.
test.afterEach(() => control("chela", "config unset gateway.publicOrigin"));

test("a member signs in from their chat, has only their own, and is signed out when shut out", async ({ page }) => {
  await control("chela", "config set gateway.publicOrigin https://chela.example");
  await say(page, "the owner's plans");
  await visit(page, "schedules");
  await page.getByLabel("Message").fill("a draft of the owner's");
  await control("person", `${chat} hello`);
  await visit(page, "people");
  await row(page, `telegram:${chat}`).getByRole("button", { name: "Let in" }).click();
  await expect(row(page, `telegram:${chat}`)).toContainText("Shut out");
  await control("person", `${chat} from my phone`);
  await expect.poll(sent).toContain("echo: from my phone");
  await control("person", `${chat} /dashboard`);
  await expect.poll(sent).toContain("#code=");

  const refusals: string[] = [];
  page.on("websocket", (socket) =>
    socket.on("framereceived", ({ payload }) => /"error":/.test(String(payload)) && refusals.push(String(payload))),
  );
  await page.goto(new URL(/#code=\w+/.exec(await sent())?.[0] ?? "", page.url()).href);
  const menu = page.getByRole("navigation", { name: "Pages" }).getByRole("link");
  await expect(menu).toHaveText(["Today", "Chat", "Lists", "Schedules", "Memory", "Files", "Changes", "Connections"]);
  await expect(answer(page)).toContainText("echo: from my phone");
  await button(page, "New chat").click();
  await expect(page.getByText("What can I do for you?")).toBeVisible();
  await say(page, "from the browser");
  await expect(answer(page)).toContainText("echo: from the browser");
  await expect(page.getByRole("navigation", { name: "Sessions" }).getByRole("link")).toHaveCount(2);
  await page.screenshot({ path: "test-results/member-chat.png" });

  await visit(page, "schedules");
  await expect(page.getByLabel("Message")).toHaveValue("");
  await page.getByLabel("When").fill("tomorrow 8:30");
  await page.getByLabel("Message").fill("Water the plants");
  await button(page, "Schedule").click();
  await button(page, "Run now").click();
  await expect.poll(sent).toContain("Water the plants");
  await visit(page, "today");
  await expect(row(page, "Water the plants")).toBeVisible();
  await visit(page, "schedules");
  await button(page, "Remove").click();
  for (const path of ["lists", "memory", "files", "changes", "connections", "settings"]) {
    await visit(page, path);
    await expect(page.getByRole("alert")).toHaveCount(0);
    await expect(page.getByText(/rhubarb|owner's plans/)).toHaveCount(0);
  }
  expect(refusals).toEqual([]);

  await control("chela", `pairing approve telegram ${chat} --role viewer`);
  await expect(menu).toHaveText(["Today", "Chat", "Files", "Changes"]);
  await control("chela", `pairing revoke telegram ${chat}`);
  await expect(page.getByText("your access has ended")).toBeVisible();
});
