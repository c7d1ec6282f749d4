import { type Credentials, type Message, normalizeMessageContent } from "baileys";
import { type Body, isEmpty, read } from "./content.js";
import { bare, handleOf, isGroup, isLid, isMe, isPhone, madeByChela } from "./ids.js";
import type { Settings } from "./settings.js";

/** A message for Chela, as it waits on the disk. It has WhatsApp's addresses. */
export interface Arrival extends Body {
  id: string;
  handle: string;
  chat: string;
  author: string;
  /** The author's number, if the message gives it beside their LID. */
  phone: string;
  name: string;
  time: number;
  fromMe: boolean;
  mentioned: boolean;
  edited: boolean;
  forwarded: boolean;
  partial: boolean;
  /** The seconds after which the chat's messages disappear, or 0. */
  expiry: number;
  quote?: Body & { author: string; handle: string; own: boolean };
}

/** Reports whether a chat is one that Chela may read at all. The owner's own number has many that are not. */
export function isOurs(settings: Settings, me: Credentials, chat: string, fromMe: boolean): boolean {
  if (isGroup(chat)) return settings.selfChat ? settings.groups.includes(chat) : !fromMe;
  if (settings.selfChat) return fromMe && isMe(me, chat);
  return !fromMe && (isPhone(chat) || isLid(chat));
}

/** Reports whether the owner calls Chela in a group that it may not read. WhatsApp shows them no group's id, so the log does. */
export function callsInUnlistedGroup(settings: Settings, { key, message }: Message): boolean {
  const chat = key.remoteJid ?? "";
  const unlisted = settings.selfChat && isGroup(chat) && !settings.groups.includes(chat);
  return unlisted && key.fromMe === true && /(^|\s)@chela\b/i.test(read(message).body.text);
}

/** Returns a group message's text without a leading mention of the bot, and whether it has one anywhere. */
function addressed(settings: Settings, me: Credentials, text: string, mentions: string[]): { text: string; named: boolean } {
  // Whoever mentions the owner's number means the owner.
  const names = settings.selfChat ? ["chela"] : mentions.filter((jid) => isMe(me, bare(jid))).map((jid) => bare(jid).split("@")[0]);
  if (names.length === 0) return { text, named: false };
  const name = `@(${names.join("|")})\\b`;
  const named = !settings.selfChat || new RegExp(`(^|\\s)${name}`, "i").test(text);
  return { text: text.replace(new RegExp(`^\\s*${name}[,:\\s]*`, "i"), ""), named };
}

/** Returns what Chela is to have of a message, if anything. `unread` names content that never reached this device. */
export function arrivalOf(settings: Settings, me: Credentials, { key, ...message }: Message, unread?: string): Arrival | undefined {
  const [id, fromMe] = [key.id ?? "", key.fromMe === true];
  // What someone sends to a broadcast list is in their direct chat. A status is in none.
  const chat = bare(!fromMe && /^\d+@broadcast$/.test(key.remoteJid ?? "") ? key.participant : key.remoteJid);
  if (!isOurs(settings, me, chat, fromMe)) return undefined;
  const change = normalizeMessageContent(message.message)?.protocolMessage;
  const original = (change?.editedMessage && change.key?.id) || id;
  if (fromMe && madeByChela(original)) return undefined;
  const { body, context } = read(change?.editedMessage ?? message.message);
  if (unread) body.unread.push(unread);
  if (isEmpty(body)) return undefined;

  const author = fromMe ? bare(me.me?.id) : isGroup(chat) ? bare(key.participant) : chat;
  if (!isPhone(author) && !isLid(author)) return undefined;
  const arrival: Arrival = {
    ...body,
    id,
    handle: handleOf(original, author, fromMe),
    chat,
    author,
    phone: [author, bare(key.participantAlt ?? key.remoteJidAlt)].find(isPhone) ?? "",
    name: message.pushName ?? "",
    time: Number(String(message.messageTimestamp ?? 0)) * 1000,
    fromMe,
    mentioned: false,
    edited: original !== id,
    forwarded: context.isForwarded === true,
    partial: body.attachments.length > 0 && Boolean(message.message?.messageContextInfo?.messageAssociation),
    expiry: context.expiration ?? 0,
  };
  if (context.stanzaId) {
    const quoted = bare(context.participant);
    const mine = isMe(me, quoted);
    const own = mine && madeByChela(context.stanzaId);
    arrival.quote = { ...read(context.quotedMessage).body, author: quoted, own, handle: handleOf(context.stanzaId, quoted, mine) };
  }
  if (isGroup(chat)) {
    const { text, named } = addressed(settings, me, body.text, context.mentionedJid ?? []);
    arrival.text = text;
    arrival.mentioned = named || arrival.quote?.own === true;
  }
  return arrival;
}
