// The plugin for one WhatsApp account. It has a process to itself, which the gateway ends to disconnect.
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Failure } from "baileys";
import type { Api, Incoming } from "chela";
import { type Arrival, isOurs } from "./arrival.js";
import { Chats } from "./chats.js";
import { Connection, status } from "./connection.js";
import { isGroup } from "./ids.js";
import { Inbox } from "./inbox.js";
import { Keys } from "./keys.js";
import { Linking } from "./linking.js";
import { sending } from "./send.js";
import { describe, permanent, type Settings } from "./settings.js";

export default function register(api: Api): void {
  // libsignal prints whole sessions, with their private keys.
  for (const level of ["log", "info", "warn", "error"] as const) console[level] = () => {};

  const settings = api.pluginConfig as unknown as Settings;
  const keys = new Keys(settings.dir);
  const inbox = new Inbox(settings.dir);
  const connection = new Connection(settings, keys, inbox, api.logger);
  const chats = new Chats(settings, connection);
  let loggingOut = false;

  /** The gateway takes an account without this file for one that is not linked, and clears its keys. */
  function unlinked(why: string): Error {
    rmSync(join(settings.dir, "linked"), { force: true });
    return permanent(why);
  }

  function explain(failure: Failure): Error {
    switch (failure.output?.statusCode) {
      case status.loggedOut:
        return unlinked("WhatsApp has logged this device out");
      case status.forbidden:
        return permanent("WhatsApp refuses this number, which it may have banned; see what the app on its phone says");
      case status.replaced:
        return permanent("another program has connected to WhatsApp with this device's keys; stop that one");
      default:
        return new Error(`the connection to WhatsApp has ended: ${failure.message}`);
    }
  }

  async function pass(arrival: Arrival, receive: (message: Incoming) => Promise<void>): Promise<void> {
    const { chat, id, author, fromMe } = arrival;
    // The settings may have changed while it waited.
    if (!isOurs(settings, keys.credentials, chat, fromMe)) return;
    await receive(await chats.incoming(arrival));
    if (settings.selfChat || !settings.readReceipts || (isGroup(chat) && !arrival.mentioned)) return;
    connection
      .opened()
      .then((socket) => socket.readMessages([{ remoteJid: chat, id, fromMe, participant: isGroup(chat) ? author : undefined }]))
      .catch((error) => api.logger.debug(`a message was not marked as read: ${describe(error)}`));
  }

  api.registerChannel({
    id: "whatsapp",
    async listen({ receive, signal }) {
      if (!keys.credentials.me) throw unlinked("this device's keys for WhatsApp are gone");
      const ended = connection.run().finally(() => inbox.close());
      const [failure] = await Promise.all([ended, inbox.deliver((arrival) => pass(arrival, receive))]);
      // The gateway ends the process once it has the answer to its `logout`.
      if (loggingOut) await once(signal, "abort");
      throw explain(failure);
    },
    ...sending(connection, chats),
  });

  let linking: Linking | undefined;
  api.registerGatewayMethod("link", ({ params }) => {
    linking ??= new Linking(connection);
    return linking.next(String(params.code ?? ""));
  });
  api.registerGatewayMethod("lid", ({ params }) => chats.lidOf(String(params.user)));
  api.registerGatewayMethod("logout", async () => {
    loggingOut = true;
    if (!connection.socket) void connection.run();
    await (await connection.opened()).logout();
    return true;
  });
}
