import { DEFAULT_CONNECTION_CONFIG, decodeMessageNode, proto, unpadRandomMax16, } from "baileys";
export class Capture {
    credentials;
    keep;
    #stanzas = new WeakMap();
    constructor(credentials, keep) {
        this.credentials = credentials;
        this.keep = keep;
    }
    makeSignalRepository = (auth, ...rest) => {
        const repository = DEFAULT_CONNECTION_CONFIG.makeSignalRepository(auth, ...rest);
        const { decryptMessage, decryptGroupMessage } = repository;
        const open = (sealed, lock, decrypt) => auth.keys.transaction(async () => {
            const padded = await decrypt();
            const stanza = this.#stanzas.get(sealed);
            if (stanza)
                this.#take(stanza, () => unpadRandomMax16(padded));
            return padded;
        }, lock);
        repository.decryptMessage = (m) => open(m.ciphertext, m.jid, () => decryptMessage.call(repository, m));
        repository.decryptGroupMessage = (m) => open(m.msg, m.group, () => decryptGroupMessage.call(repository, m));
        return repository;
    };
    watch(socket) {
        socket.ws.prependListener("CB:message", (stanza) => {
            for (const { tag, attrs, content } of Array.isArray(stanza.content) ? stanza.content : []) {
                if (tag === "enc" && content instanceof Uint8Array)
                    this.#stanzas.set(content, stanza);
                if (tag === "plaintext" && content instanceof Uint8Array)
                    this.#take(stanza, () => content);
                if (tag === "unavailable" && attrs.type?.startsWith("view_once"))
                    this.#take(stanza, () => new Uint8Array(), "view once");
            }
        });
        socket.ev.on("messages.upsert", ({ messages, requestId }) => {
            for (const message of requestId ? messages : [])
                this.keep(message);
        });
    }
    #take(stanza, bytes, unread) {
        let envelope;
        let content;
        try {
            envelope = decodeMessageNode(stanza, this.credentials.me?.id ?? "", this.credentials.me?.lid ?? "").fullMessage;
            content = proto.Message.decode(bytes());
        }
        catch {
            return;
        }
        const remoteJid = (envelope.key.fromMe && stanza.attrs.recipient) || envelope.key.remoteJid;
        const message = { messageContextInfo: content.messageContextInfo, ...(content.deviceSentMessage?.message ?? content) };
        this.keep({ ...envelope, key: { ...envelope.key, remoteJid }, message }, unread);
    }
}
