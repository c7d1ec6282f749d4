import { createHash, randomBytes } from "node:crypto";
import type { Credentials, Key } from "baileys";

const phones = "@s.whatsapp.net";

export const isGroup = (jid: string) => jid.endsWith("@g.us");
export const isPhone = (jid: string) => jid.endsWith(phones);
export const isLid = (jid: string) => jid.endsWith("@lid");

/** Drops the device from an address, and gives a business that is hosted elsewhere the usual form. */
export const bare = (jid: string | null | undefined) =>
  (jid ?? "")
    .replace(/(_\d+)?(:\d+)?@/, "@")
    .replace(/@hosted\.lid$/, "@lid")
    .replace(/@(hosted|c\.us)$/, phones);

/** A number and a LID may have the same digits, so the whole address is compared. */
export const isMe = ({ me }: Credentials, jid: string) => jid !== "" && (jid === bare(me?.id) || jid === bare(me?.lid));

/** Chela knows a person by their number, such as +15551234567. A LID and a group keep their address. */
export const idOf = (jid: string) => (isPhone(jid) ? `+${jid.slice(0, -phones.length)}` : jid);

/** Returns the address of a chat, or nothing if the id names none. */
export function jidOf(id: string): string | undefined {
  if (/^\+?[1-9]\d{5,14}$/.test(id)) return id.replace("+", "") + phones;
  return /^[\d-]+@(g\.us|lid|s\.whatsapp\.net)$/.test(id) ? id : undefined;
}

const checkOf = (start: string) => createHash("sha256").update(`chela ${start}`).digest("hex").slice(0, 12).toUpperCase();

/**
 * Makes the id of a message to send. It holds the time and a check sum, so that Chela knows its own messages
 * from the owner's, and their age, with nothing stored.
 */
export function newMessageId(): string {
  const seconds = Math.floor(Date.now() / 1000).toString(16);
  const start = `3EB0${seconds.padStart(8, "0")}${randomBytes(8).toString("hex")}`.toUpperCase();
  return start + checkOf(start);
}

export const madeByChela = (id: string) => id.length === 40 && id.endsWith(checkOf(id.slice(0, 28)));

export const ageInMinutes = (id: string) => (Date.now() / 1000 - Number.parseInt(id.slice(4, 12), 16)) / 60;

/** A handle is a message's id, and then its author unless that is the linked number. */
export const handleOf = (id: string, author: string, fromMe: boolean) => (fromMe ? id : `${id} ${author}`);

export function keyOf(chat: string, handle: string): Key {
  const [id, author] = handle.split(" ");
  return { remoteJid: chat, id, fromMe: !author, participant: isGroup(chat) ? author : undefined };
}
