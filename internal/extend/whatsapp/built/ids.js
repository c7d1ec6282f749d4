import { createHash, randomBytes } from "node:crypto";
const phones = "@s.whatsapp.net";
export const isGroup = (jid) => jid.endsWith("@g.us");
export const isPhone = (jid) => jid.endsWith(phones);
export const isLid = (jid) => jid.endsWith("@lid");
export const bare = (jid) => (jid ?? "")
    .replace(/(_\d+)?(:\d+)?@/, "@")
    .replace(/@hosted\.lid$/, "@lid")
    .replace(/@(hosted|c\.us)$/, phones);
export const isMe = ({ me }, jid) => jid !== "" && (jid === bare(me?.id) || jid === bare(me?.lid));
export const idOf = (jid) => (isPhone(jid) ? `+${jid.slice(0, -phones.length)}` : jid);
export function jidOf(id) {
    if (/^\+?[1-9]\d{5,14}$/.test(id))
        return id.replace("+", "") + phones;
    return /^[\d-]+@(g\.us|lid|s\.whatsapp\.net)$/.test(id) ? id : undefined;
}
const checkOf = (start) => createHash("sha256").update(`chela ${start}`).digest("hex").slice(0, 12).toUpperCase();
export function newMessageId() {
    const seconds = Math.floor(Date.now() / 1000).toString(16);
    const start = `3EB0${seconds.padStart(8, "0")}${randomBytes(8).toString("hex")}`.toUpperCase();
    return start + checkOf(start);
}
export const madeByChela = (id) => id.length === 40 && id.endsWith(checkOf(id.slice(0, 28)));
export const ageInMinutes = (id) => (Date.now() / 1000 - Number.parseInt(id.slice(4, 12), 16)) / 60;
export const handleOf = (id, author, fromMe) => (fromMe ? id : `${id} ${author}`);
export function keyOf(chat, handle) {
    const [id, author] = handle.split(" ");
    return { remoteJid: chat, id, fromMe: !author, participant: isGroup(chat) ? author : undefined };
}
