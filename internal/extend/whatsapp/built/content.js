import { normalizeMessageContent } from "baileys";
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
const media = {
    imageMessage: "Image",
    stickerMessage: "Image",
    videoMessage: "Video",
    ptvMessage: "Video",
    audioMessage: "Audio",
    documentMessage: "Document",
};
const lines = (...texts) => texts.filter(Boolean).join("\n");
export const emptyBody = () => ({ text: "", embedded: "", unread: [], attachments: [] });
export const isEmpty = (body) => body.text + body.embedded === "" && body.unread.length + body.attachments.length === 0;
function attachmentOf(file, kind) {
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
function add(body, content, kind) {
    const say = (...texts) => {
        body.text = lines(body.text, ...texts);
    };
    const embed = (...texts) => {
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
            if (!place?.name)
                body.position = { latitude, longitude };
            return true;
        }
        case "contactMessage":
        case "contactsArrayMessage":
            for (const card of kind === "contactMessage" ? [content[kind]] : (content[kind]?.contacts ?? [])) {
                say("[a contact]");
                embed(card?.displayName, ...(card?.vcard ?? "").split(/\r?\n/).filter((line) => /^(\w+\.)?(TEL|EMAIL|ORG|ADR|URL|BDAY)\b/i.test(line)));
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
export function read(wrapped) {
    const content = normalizeMessageContent(wrapped) ?? {};
    const body = emptyBody();
    let context = {};
    for (const [kind, part] of Object.entries(content)) {
        if (!part)
            continue;
        if (!add(body, content, kind))
            body.unread.push(kind === "secretEncryptedMessage" ? "an encrypted edit" : kind.replace(/Message(V\d)?$/, ""));
        if (typeof part === "object" && "contextInfo" in part)
            context = part.contextInfo ?? context;
    }
    return { body, context };
}
