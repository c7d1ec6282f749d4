import { setTimeout } from "node:timers/promises";
import { isOurs } from "./arrival.js";
import { bare, idOf, isGroup, isLid, isMe, jidOf, madeByChela } from "./ids.js";
import { Recent } from "./recent.js";
import { permanent } from "./settings.js";
const titleLifeMs = 10 * 60_000;
const titleWaitMs = 3000;
export class Chats {
    settings;
    connection;
    #latest = new Recent(2000);
    #titles = new Recent(500);
    constructor(settings, connection) {
        this.settings = settings;
        this.connection = connection;
    }
    find(chat) {
        const jid = jidOf(chat);
        if (!jid)
            throw permanent(`${chat} is no chat on WhatsApp; give a number with its country code, such as +15551234567, or a group's id`);
        if (this.settings.selfChat && !isOurs(this.settings, this.connection.keys.credentials, jid, true)) {
            throw permanent("on your own number, Chela writes only in your chat with yourself and in the groups that channels.whatsapp.groups names");
        }
        return this.#latest.get(idOf(jid)) ?? { jid, expiry: 0 };
    }
    async lidOf(user) {
        const digits = user.replace("+", "");
        const lid = (await this.connection.keys.get("lid-mapping", [digits]))[digits];
        return typeof lid === "string" ? `${lid}@lid` : "";
    }
    async #person(jid) {
        const { credentials } = this.connection.keys;
        if (isMe(credentials, jid))
            return idOf(bare(credentials.me?.id));
        const phone = isLid(jid) && (await this.connection.socket?.signalRepository.lidMapping.getPNForLID(jid));
        return idOf(bare(phone || jid));
    }
    async #title(group) {
        const known = this.#titles.get(group);
        if (known && Date.now() - known.at < titleLifeMs)
            return known.title;
        const entry = { title: known?.title ?? "", at: Date.now() };
        this.#titles.set(group, entry);
        const asked = this.connection.opened().then(async (socket) => {
            entry.title = (await socket.groupMetadata(group)).subject;
        });
        await Promise.race([asked.catch(() => { }), setTimeout(titleWaitMs)]);
        return entry.title;
    }
    async incoming({ chat, author, phone, name, fromMe, expiry, quote, ...message }) {
        const user = await this.#person(phone || author);
        const group = isGroup(chat) ? chat : undefined;
        if (!message.edited) {
            this.#latest.set(group ?? user, { jid: chat, expiry });
            this.connection.recent.set(message.handle, { conversation: message.text.slice(0, 500) });
        }
        return {
            ...message,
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
