import { normalizeMessageContent } from "baileys";
import { isEmpty, read } from "./content.js";
import { bare, handleOf, isGroup, isLid, isMe, isPhone, madeByChela } from "./ids.js";
export function isOurs(settings, me, chat, fromMe) {
    if (isGroup(chat))
        return settings.selfChat ? settings.groups.includes(chat) : !fromMe;
    if (settings.selfChat)
        return fromMe && isMe(me, chat);
    return !fromMe && (isPhone(chat) || isLid(chat));
}
export function callsInUnlistedGroup(settings, { key, message }) {
    const chat = key.remoteJid ?? "";
    const unlisted = settings.selfChat && isGroup(chat) && !settings.groups.includes(chat);
    return unlisted && key.fromMe === true && /(^|\s)@chela\b/i.test(read(message).body.text);
}
function addressed(settings, me, text, mentions) {
    const names = settings.selfChat ? ["chela"] : mentions.filter((jid) => isMe(me, bare(jid))).map((jid) => bare(jid).split("@")[0]);
    if (names.length === 0)
        return { text, named: false };
    const name = `@(${names.join("|")})\\b`;
    const named = !settings.selfChat || new RegExp(`(^|\\s)${name}`, "i").test(text);
    return { text: text.replace(new RegExp(`^\\s*${name}[,:\\s]*`, "i"), ""), named };
}
export function arrivalOf(settings, me, { key, ...message }, unread) {
    const [id, fromMe] = [key.id ?? "", key.fromMe === true];
    const chat = bare(!fromMe && /^\d+@broadcast$/.test(key.remoteJid ?? "") ? key.participant : key.remoteJid);
    if (!isOurs(settings, me, chat, fromMe))
        return undefined;
    const change = normalizeMessageContent(message.message)?.protocolMessage;
    const original = (change?.editedMessage && change.key?.id) || id;
    if (fromMe && madeByChela(original))
        return undefined;
    const { body, context } = read(change?.editedMessage ?? message.message);
    if (unread)
        body.unread.push(unread);
    if (isEmpty(body))
        return undefined;
    const author = fromMe ? bare(me.me?.id) : isGroup(chat) ? bare(key.participant) : chat;
    if (!isPhone(author) && !isLid(author))
        return undefined;
    const arrival = {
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
