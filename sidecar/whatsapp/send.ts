import type { Failure, Message, Outgoing } from "baileys";
import type { Channel, OutgoingFile } from "chela";
import type { Chats } from "./chats.js";
import type { Connection } from "./connection.js";
import { ageInMinutes, keyOf, madeByChela, newMessageId } from "./ids.js";
import { notYet, permanent } from "./settings.js";

const ackWaitMs = 30_000;
const throttledMs = 60_000;
/** Phones ignore a later edit or deletion, and nothing says so. */
const editMinutes = 15;
const deleteMinutes = 48 * 60;
/** A larger picture or video goes as a document. */
const maxShownBytes = 16 << 20;

const oneEmoji = /^(\p{RGI_Emoji}|\p{Extended_Pictographic})$/v;

function refusal(code: number): Error {
  if (code === 429) return notYet("WhatsApp asks for a pause", throttledMs);
  if (code === 463) return permanent("WhatsApp does not let this number start the chat (463); have the person write first");
  if (code >= 400 && code < 500) return permanent(`WhatsApp has refused the message (${code}); check that the number is in this chat`);
  return notYet(`WhatsApp did not take the message (${code})`);
}

function contentOf({ name, mime, data, voiceMs }: OutgoingFile): Outgoing {
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (voiceMs) return { audio: bytes, mimetype: "audio/ogg; codecs=opus", ptt: true, seconds: Math.ceil(voiceMs / 1000) };
  // An empty thumbnail keeps Baileys from running other programs on the file.
  const shown = bytes.length <= maxShownBytes && { mimetype: mime, jpegThumbnail: "" };
  if (shown && (mime === "image/jpeg" || mime === "image/png")) return { image: bytes, ...shown };
  if (shown && mime === "video/mp4") return { video: bytes, ...shown };
  return { document: bytes, mimetype: mime || "application/octet-stream", fileName: name };
}

/** Returns the functions of a channel that send. */
export function sending(connection: Connection, chats: Chats): Omit<Channel, "id" | "listen"> {
  /** Baileys returns once it has written to its socket. This waits until the server has the message. */
  async function post(chat: string, content: Outgoing, quoted?: Message): Promise<string> {
    const { jid, expiry } = chats.find(chat);
    const socket = await connection.opened();
    const messageId = newMessageId();
    let settle: (failure?: Error) => void = () => {};
    const answer = new Promise<Error | undefined>((resolve) => {
      settle = resolve;
    });
    const onAck = (id: string, error?: string) => id === messageId && settle(error ? refusal(Number(error)) : undefined);
    const onSilence = () => settle(new Error("WhatsApp has not confirmed the message"));
    connection.on("ack", onAck).on("close", onSilence);
    let timer: NodeJS.Timeout | undefined;
    try {
      const sent = await socket.sendMessage(jid, content, { messageId, quoted, ephemeralExpiration: expiry }).catch((error: Failure) => {
        throw typeof error.data === "number" ? refusal(error.data) : error;
      });
      if (sent?.message) connection.recent.set(messageId, sent.message);
      timer = setTimeout(onSilence, ackWaitMs);
      const failure = await answer;
      if (failure) throw failure;
      return messageId;
    } finally {
      clearTimeout(timer);
      connection.off("ack", onAck).off("close", onSilence);
    }
  }

  const keyIn = (chat: string, handle: string) => keyOf(chats.find(chat).jid, handle);

  return {
    send({ chat, text, replyTo }) {
      // A quote carries its own copy of the text. Without one, the message is sent plain.
      const message = connection.recent.get(replyTo ?? "");
      // Without `linkPreview`, Baileys would fetch any address in the text.
      return post(chat, { text, linkPreview: null }, replyTo && message ? { key: keyIn(chat, replyTo), message } : undefined);
    },
    sendFile: (file) => post(file.chat, contentOf(file)),
    async showTyping({ chat }) {
      if (connection.isOpen) await connection.socket?.sendPresenceUpdate("composing", chats.find(chat).jid);
    },
    editMessage({ chat, handle, text }) {
      if (!madeByChela(handle)) throw permanent("on WhatsApp, Chela can only edit its own messages");
      if (ageInMinutes(handle) > editMinutes) throw permanent(`WhatsApp takes edits for ${editMinutes} minutes only`);
      return post(chat, { text, linkPreview: null, edit: keyIn(chat, handle) });
    },
    deleteMessage({ chat, handle }) {
      const key = keyIn(chat, handle);
      if (!key.fromMe) throw permanent("on WhatsApp, Chela cannot delete what others have written");
      if (madeByChela(handle) && ageInMinutes(handle) > deleteMinutes)
        throw permanent("WhatsApp lets a message be deleted for two days only");
      return post(chat, { delete: key });
    },
    setReaction({ chat, handle, emoji, remove }) {
      if (!remove && !oneEmoji.test(emoji)) throw permanent("a reaction on WhatsApp is one emoji, such as 👍, ❤️ or 😂");
      return post(chat, { react: { key: keyIn(chat, handle), text: remove ? "" : emoji } });
    },
  };
}
