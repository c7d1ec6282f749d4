import { ageInMinutes, keyOf, madeByChela, newMessageId } from "./ids.js";
import { notYet, permanent } from "./settings.js";
const ackWaitMs = 30_000;
const throttledMs = 60_000;
const editMinutes = 15;
const deleteMinutes = 48 * 60;
const maxShownBytes = 16 << 20;
const oneEmoji = /^(\p{RGI_Emoji}|\p{Extended_Pictographic})$/v;
function refusal(code) {
    if (code === 429)
        return notYet("WhatsApp asks for a pause", throttledMs);
    if (code === 463)
        return permanent("WhatsApp does not let this number start the chat (463); have the person write first");
    if (code >= 400 && code < 500)
        return permanent(`WhatsApp has refused the message (${code}); check that the number is in this chat`);
    return notYet(`WhatsApp did not take the message (${code})`);
}
function contentOf({ name, mime, data, voiceMs }) {
    const bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
    if (voiceMs)
        return { audio: bytes, mimetype: "audio/ogg; codecs=opus", ptt: true, seconds: Math.ceil(voiceMs / 1000) };
    const shown = bytes.length <= maxShownBytes && { mimetype: mime, jpegThumbnail: "" };
    if (shown && (mime === "image/jpeg" || mime === "image/png"))
        return { image: bytes, ...shown };
    if (shown && mime === "video/mp4")
        return { video: bytes, ...shown };
    return { document: bytes, mimetype: mime || "application/octet-stream", fileName: name };
}
export function sending(connection, chats) {
    async function post(chat, content, quoted) {
        const { jid, expiry } = chats.find(chat);
        const socket = await connection.opened();
        const messageId = newMessageId();
        let settle = () => { };
        const answer = new Promise((resolve) => {
            settle = resolve;
        });
        const onAck = (id, error) => id === messageId && settle(error ? refusal(Number(error)) : undefined);
        const onSilence = () => settle(new Error("WhatsApp has not confirmed the message"));
        connection.on("ack", onAck).on("close", onSilence);
        let timer;
        try {
            const sent = await socket.sendMessage(jid, content, { messageId, quoted, ephemeralExpiration: expiry }).catch((error) => {
                throw typeof error.data === "number" ? refusal(error.data) : error;
            });
            if (sent?.message)
                connection.recent.set(messageId, sent.message);
            timer = setTimeout(onSilence, ackWaitMs);
            const failure = await answer;
            if (failure)
                throw failure;
            return messageId;
        }
        finally {
            clearTimeout(timer);
            connection.off("ack", onAck).off("close", onSilence);
        }
    }
    const keyIn = (chat, handle) => keyOf(chats.find(chat).jid, handle);
    return {
        send({ chat, text, replyTo }) {
            const message = connection.recent.get(replyTo ?? "");
            return post(chat, { text, linkPreview: null }, replyTo && message ? { key: keyIn(chat, replyTo), message } : undefined);
        },
        sendFile: (file) => post(file.chat, contentOf(file)),
        async showTyping({ chat }) {
            if (connection.isOpen)
                await connection.socket?.sendPresenceUpdate("composing", chats.find(chat).jid);
        },
        editMessage({ chat, handle, text }) {
            if (!madeByChela(handle))
                throw permanent("on WhatsApp, Chela can only edit its own messages");
            if (ageInMinutes(handle) > editMinutes)
                throw permanent(`WhatsApp takes edits for ${editMinutes} minutes only`);
            return post(chat, { text, linkPreview: null, edit: keyIn(chat, handle) });
        },
        deleteMessage({ chat, handle }) {
            const key = keyIn(chat, handle);
            if (!key.fromMe)
                throw permanent("on WhatsApp, Chela cannot delete what others have written");
            if (madeByChela(handle) && ageInMinutes(handle) > deleteMinutes)
                throw permanent("WhatsApp lets a message be deleted for two days only");
            return post(chat, { delete: key });
        },
        setReaction({ chat, handle, emoji, remove }) {
            if (!remove && !oneEmoji.test(emoji))
                throw permanent("a reaction on WhatsApp is one emoji, such as 👍, ❤️ or 😂");
            return post(chat, { react: { key: keyIn(chat, handle), text: remove ? "" : emoji } });
        },
    };
}
