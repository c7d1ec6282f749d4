import { setTimeout } from "node:timers/promises";
import type { Incoming } from "chela";
import { type Arrival, isOurs } from "./arrival.js";
import type { Connection } from "./connection.js";
import { bare, idOf, isGroup, isLid, isMe, jidOf, madeByChela } from "./ids.js";
import { Recent } from "./recent.js";
import { permanent, type Settings } from "./settings.js";

const titleLifeMs = 10 * 60_000;
const titleWaitMs = 3000;

/** Translates between Chela's names for people and chats, and WhatsApp's addresses. */
export class Chats {
  /** How each chat was last addressed, which may be by a LID, and when its messages disappear. */
  #latest = new Recent<{ jid: string; expiry: number }>(2000);
  #titles = new Recent<{ title: string; at: number }>(500);

  constructor(
    private settings: Settings,
    private connection: Connection,
  ) {}

  find(chat: string): { jid: string; expiry: number } {
    const jid = jidOf(chat);
    if (!jid) throw permanent(`${chat} is no chat on WhatsApp; give a number with its country code, such as +15551234567, or a group's id`);
    // A notice, or a reply that has waited since an earlier link, would otherwise reach a contact in the owner's name.
    if (this.settings.selfChat && !isOurs(this.settings, this.connection.keys.credentials, jid, true)) {
      throw permanent(
        "on your own number, Chela writes only in your chat with yourself and in the groups that channels.whatsapp.groups names",
      );
    }
    return this.#latest.get(idOf(jid)) ?? { jid, expiry: 0 };
  }

  /** Returns the LID of a number, or "". Baileys' own look-up would ask WhatsApp about each stranger. */
  async lidOf(user: string): Promise<string> {
    const digits = user.replace("+", "");
    const lid = (await this.connection.keys.get("lid-mapping", [digits]))[digits];
    return typeof lid === "string" ? `${lid}@lid` : "";
  }

  /** A person is their number wherever WhatsApp has told it. */
  async #person(jid: string): Promise<string> {
    const { credentials } = this.connection.keys;
    if (isMe(credentials, jid)) return idOf(bare(credentials.me?.id));
    const phone = isLid(jid) && (await this.connection.socket?.signalRepository.lidMapping.getPNForLID(jid));
    return idOf(bare(phone || jid));
  }

  /** A message does without its group's name rather than wait long for it. */
  async #title(group: string): Promise<string> {
    const known = this.#titles.get(group);
    if (known && Date.now() - known.at < titleLifeMs) return known.title;
    const entry = { title: known?.title ?? "", at: Date.now() };
    this.#titles.set(group, entry);
    const asked = this.connection.opened().then(async (socket) => {
      entry.title = (await socket.groupMetadata(group)).subject;
    });
    await Promise.race([asked.catch(() => {}), setTimeout(titleWaitMs)]);
    return entry.title;
  }

  async incoming({ chat, author, phone, name, fromMe, expiry, quote, ...message }: Arrival): Promise<Incoming> {
    const user = await this.#person(phone || author);
    const group = isGroup(chat) ? chat : undefined;
    if (!message.edited) {
      this.#latest.set(group ?? user, { jid: chat, expiry });
      this.connection.recent.set(message.handle, { conversation: message.text.slice(0, 500) });
    }
    return {
      ...message,
      // A sender chooses the id, and so must not be able to take another's.
      id: `${group ?? "direct"} ${user} ${message.id}`,
      user,
      userName: name,
      group,
      title: group && (await this.#title(group)),
      bot: madeByChela(message.id),
      deletable: fromMe,
      quote: quote && {
        user: await this.#person(quote.author),
        own: quote.own,
        handle: quote.handle,
        text: [quote.text, quote.embedded].filter(Boolean).join("\n"),
        attachments: quote.attachments,
      },
    };
  }
}
