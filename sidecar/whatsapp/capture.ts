import {
  type Content,
  type Credentials,
  DEFAULT_CONNECTION_CONFIG,
  decodeMessageNode,
  type Message,
  proto,
  type Socket,
  type SocketConfig,
  type Stanza,
  unpadRandomMax16,
} from "baileys";

/**
 * Takes messages from Baileys early enough that a kill loses none.
 *
 * Baileys decrypts a message, stores the keys that this has moved on, acknowledges it, and only then emits it, at
 * times many seconds later. Once those keys are stored the message cannot be decrypted again. So it is taken inside
 * the transaction of the keys: a kill before that ends leaves a message that comes again and still decrypts.
 */
export class Capture {
  #stanzas = new WeakMap<Uint8Array, Stanza>();

  /** `keep` returns once the message is durable, and throws if it cannot be. */
  constructor(
    private credentials: Credentials,
    private keep: (message: Message, unread?: string) => void,
  ) {}

  readonly makeSignalRepository: SocketConfig["makeSignalRepository"] = (auth, ...rest) => {
    const repository = DEFAULT_CONNECTION_CONFIG.makeSignalRepository(auth, ...rest);
    const { decryptMessage, decryptGroupMessage } = repository;
    const open = (sealed: Uint8Array, lock: string, decrypt: () => Promise<Uint8Array>) =>
      auth.keys.transaction(async () => {
        const padded = await decrypt();
        const stanza = this.#stanzas.get(sealed);
        if (stanza) this.#take(stanza, () => unpadRandomMax16(padded));
        return padded;
      }, lock);
    repository.decryptMessage = (m) => open(m.ciphertext, m.jid, () => decryptMessage.call(repository, m));
    repository.decryptGroupMessage = (m) => open(m.msg, m.group, () => decryptGroupMessage.call(repository, m));
    return repository;
  };

  watch(socket: Socket): void {
    socket.ws.prependListener("CB:message", (stanza) => {
      for (const { tag, attrs, content } of Array.isArray(stanza.content) ? stanza.content : []) {
        if (tag === "enc" && content instanceof Uint8Array) this.#stanzas.set(content, stanza);
        if (tag === "plaintext" && content instanceof Uint8Array) this.#take(stanza, () => content);
        if (tag === "unavailable" && attrs.type?.startsWith("view_once")) this.#take(stanza, () => new Uint8Array(), "view once");
      }
    });
    // A message that came without its content is fetched from the phone, and arrives only this way.
    socket.ev.on("messages.upsert", ({ messages, requestId }) => {
      for (const message of requestId ? messages : []) this.keep(message);
    });
  }

  #take(stanza: Stanza, bytes: () => Uint8Array, unread?: string): void {
    let envelope: Message;
    let content: Content;
    try {
      envelope = decodeMessageNode(stanza, this.credentials.me?.id ?? "", this.credentials.me?.lid ?? "").fullMessage;
      content = proto.Message.decode(bytes());
    } catch {
      // Baileys fails on the same bytes, and then asks for the message again.
      return;
    }
    // Baileys files what the owner writes to Meta AI under the owner's chat with themselves.
    const remoteJid = (envelope.key.fromMe && stanza.attrs.recipient) || envelope.key.remoteJid;
    const message = { messageContextInfo: content.messageContextInfo, ...(content.deviceSentMessage?.message ?? content) };
    this.keep({ ...envelope, key: { ...envelope.key, remoteJid }, message }, unread);
  }
}
