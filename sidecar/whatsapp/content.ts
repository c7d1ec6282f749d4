import { type Content, type ContextInfo, type Media, normalizeMessageContent } from "baileys";
import type { Attachment, Incoming } from "chela";

/** All that a message shows. */
export type Body = Required<Pick<Incoming, "text" | "embedded" | "unread" | "attachments">> & Pick<Incoming, "position">;

/** The kinds that show nothing of their own, such as keys, reactions, votes and pins. */
const silent = new Set([
  "albumMessage",
  "call",
  "callLogMesssage",
  "encEventResponseMessage",
  "encReactionMessage",
  "fastRatchetKeySenderKeyDistributionMessage",
  "keepInChatMessage",
  "messageContextInfo",
  "messageHistoryBundle",
  "messageHistoryNotice",
  "pinInChatMessage",
  "placeholderMessage",
  "pollUpdateMessage",
  "protocolMessage",
  "reactionMessage",
  "senderKeyDistributionMessage",
  "stickerSyncRmrMessage",
]);

/** Each kind of file, with the word from which its keys are derived. */
const media = {
  imageMessage: "Image",
  stickerMessage: "Image",
  videoMessage: "Video",
  ptvMessage: "Video",
  audioMessage: "Audio",
  documentMessage: "Document",
} as const;

const lines = (...texts: (string | null | undefined)[]) => texts.filter(Boolean).join("\n");

export const emptyBody = (): Body => ({ text: "", embedded: "", unread: [], attachments: [] });

export const isEmpty = (body: Body) => body.text + body.embedded === "" && body.unread.length + body.attachments.length === 0;

/** The gateway fetches and decrypts the file itself, so the ref holds all that this takes. */
function attachmentOf(file: Media, kind: string): Attachment {
  const size = Number(String(file.fileLength ?? 0));
  return {
    name: file.fileName || undefined,
    mime: file.mimetype?.split(";")[0]?.trim(),
    size: Number.isSafeInteger(size) ? size : 0,
    voice: file.ptt === true,
    ref: JSON.stringify({
      url: file.url ?? "",
      path: file.directPath ?? "",
      key: Buffer.from(file.mediaKey ?? []).toString("base64"),
      kind,
    }),
  };
}

/** Adds one part of a message to its body, and reports whether it knows that kind. */
function add(body: Body, content: Content, kind: string): boolean {
  const say = (...texts: (string | null | undefined)[]) => {
    body.text = lines(body.text, ...texts);
  };
  const embed = (...texts: (string | null | undefined)[]) => {
    body.embedded = lines(body.embedded, ...texts);
  };
  switch (kind) {
    case "conversation":
      say(content.conversation);
      return true;
    case "extendedTextMessage":
      say(content[kind]?.text);
      embed(content[kind]?.title, content[kind]?.description);
      return true;
    case "imageMessage":
    case "stickerMessage":
    case "videoMessage":
    case "ptvMessage":
    case "audioMessage":
    case "documentMessage":
      say(content[kind]?.caption, kind === "stickerMessage" ? "[a sticker]" : "");
      body.attachments.push(attachmentOf(content[kind] ?? {}, media[kind]));
      return true;
    case "locationMessage":
    case "liveLocationMessage": {
      const place = content[kind];
      const [latitude, longitude] = [place?.degreesLatitude ?? 0, place?.degreesLongitude ?? 0];
      say(`[a location: ${latitude}, ${longitude}]`);
      embed(place?.name, place?.address);
      if (!place?.name) body.position = { latitude, longitude };
      return true;
    }
    case "contactMessage":
    case "contactsArrayMessage":
      for (const card of kind === "contactMessage" ? [content[kind]] : (content[kind]?.contacts ?? [])) {
        say("[a contact]");
        embed(
          card?.displayName,
          ...(card?.vcard ?? "").split(/\r?\n/).filter((line) => /^(\w+\.)?(TEL|EMAIL|ORG|ADR|URL|BDAY)\b/i.test(line)),
        );
      }
      return true;
    case "pollCreationMessage":
    case "pollCreationMessageV2":
    case "pollCreationMessageV3":
      say(`[a poll] ${content[kind]?.name ?? ""}`, ...(content[kind]?.options ?? []).map((option) => `- ${option.optionName}`));
      return true;
    default:
      return silent.has(kind);
  }
}

/** Reads a message's content, and what it says of its surroundings. */
export function read(wrapped: Content | null | undefined): { body: Body; context: ContextInfo } {
  const content = normalizeMessageContent(wrapped) ?? {};
  const body = emptyBody();
  let context: ContextInfo = {};
  for (const [kind, part] of Object.entries(content)) {
    if (!part) continue;
    if (!add(body, content, kind))
      body.unread.push(kind === "secretEncryptedMessage" ? "an encrypted edit" : kind.replace(/Message(V\d)?$/, ""));
    if (typeof part === "object" && "contextInfo" in part) context = part.contextInfo ?? context;
  }
  return { body, context };
}
