// The part of Baileys that the plugin uses. It is described here so that building Chela fetches no GPL code.
declare module "baileys" {
  type Nullable<T> = { [Key in keyof T]?: T[Key] | null };
  /** Protobuf gives a 64-bit number as an object. */
  type Long = number | { toString(): string };

  export type Key = Nullable<{
    remoteJid: string;
    remoteJidAlt: string;
    participant: string;
    participantAlt: string;
    fromMe: boolean;
    id: string;
  }>;

  export type ContextInfo = Nullable<{
    stanzaId: string;
    participant: string;
    quotedMessage: Content;
    mentionedJid: string[];
    isForwarded: boolean;
    expiration: number;
  }>;

  type Part<T> = Nullable<T & { contextInfo: ContextInfo }>;
  export type Media = Part<{
    url: string;
    directPath: string;
    mediaKey: Uint8Array;
    mimetype: string;
    fileLength: Long;
    fileName: string;
    caption: string;
    ptt: boolean;
  }>;
  type Location = Part<{ degreesLatitude: number; degreesLongitude: number; name: string; address: string }>;
  type Contact = Part<{ displayName: string; vcard: string }>;
  type Poll = Part<{ name: string; options: Nullable<{ optionName: string }>[] }>;

  export type Content = Nullable<{
    conversation: string;
    extendedTextMessage: Part<{ text: string; title: string; description: string }>;
    imageMessage: Media;
    videoMessage: Media;
    ptvMessage: Media;
    audioMessage: Media;
    documentMessage: Media;
    stickerMessage: Media;
    locationMessage: Location;
    liveLocationMessage: Location;
    contactMessage: Contact;
    contactsArrayMessage: Part<{ contacts: Contact[] }>;
    pollCreationMessage: Poll;
    pollCreationMessageV2: Poll;
    pollCreationMessageV3: Poll;
    protocolMessage: Nullable<{ key: Key; editedMessage: Content }>;
    deviceSentMessage: Nullable<{ destinationJid: string; message: Content }>;
    messageContextInfo: Nullable<{ messageAssociation: object }>;
  }>;

  export interface Message {
    key: Key;
    message?: Content | null;
    pushName?: string | null;
    messageTimestamp?: Long | null;
    messageStubType?: number | null;
  }

  export interface Stanza {
    tag: string;
    attrs: Record<string, string | undefined>;
    content?: Stanza[] | Uint8Array | string;
  }

  export interface Credentials {
    me?: { id: string; lid?: string };
  }

  export interface KeyStore {
    get(type: string, ids: string[]): Promise<Record<string, unknown>>;
    set(changes: Record<string, Record<string, unknown>>): Promise<void>;
  }

  /** What `work` changes is written once it has succeeded. A transaction inside another is part of that. */
  export interface Transactions {
    transaction<T>(work: () => Promise<T>, key: string): Promise<T>;
  }

  export interface SignalRepository {
    decryptMessage(sealed: { jid: string; ciphertext: Uint8Array }): Promise<Uint8Array>;
    decryptGroupMessage(sealed: { group: string; msg: Uint8Array }): Promise<Uint8Array>;
    lidMapping: { getPNForLID(lid: string): Promise<string | null> };
  }

  export type Logger = Record<"trace" | "debug" | "info" | "warn" | "error", (detail: unknown, message?: string) => void> & {
    level: string;
    child(): Logger;
  };

  export interface SocketConfig {
    auth: { creds: Credentials; keys: KeyStore };
    logger: Logger;
    waWebSocketUrl?: string;
    version?: number[];
    markOnlineOnConnect: boolean;
    syncFullHistory: boolean;
    emitOwnEvents: boolean;
    getMessage(key: Key): Promise<Content | undefined>;
    makeSignalRepository(auth: { keys: Transactions }, ...rest: unknown[]): SignalRepository;
  }

  /** Baileys' errors have the status of a closed connection in `output`, and that of a refused request in `data`. */
  export interface Failure extends Error {
    output?: { statusCode: number };
    data?: unknown;
  }

  interface Events {
    "creds.update": unknown;
    "connection.update": { connection?: string; qr?: string; receivedPendingNotifications?: boolean; lastDisconnect?: { error?: Failure } };
    "messages.upsert": { messages: Message[]; requestId?: string };
  }

  export type Outgoing =
    | { text: string; linkPreview: null; edit?: Key }
    | { delete: Key }
    | { react: { key: Key; text: string } }
    | { image: Buffer; mimetype: string; jpegThumbnail: string }
    | { video: Buffer; mimetype: string; jpegThumbnail: string }
    | { audio: Buffer; mimetype: string; ptt: true; seconds: number }
    | { document: Buffer; mimetype: string; fileName: string };

  export interface SendOptions {
    messageId: string;
    quoted?: Message;
    ephemeralExpiration?: number;
  }

  export interface Socket {
    ev: { on<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): void };
    ws: Record<"on" | "prependListener", (name: string, listener: (stanza: Stanza) => void) => unknown>;
    signalRepository: SignalRepository;
    sendMessage(jid: string, content: Outgoing, options: SendOptions): Promise<Message | undefined>;
    sendPresenceUpdate(type: "composing" | "unavailable", jid?: string): Promise<void>;
    readMessages(keys: Key[]): Promise<void>;
    groupMetadata(jid: string): Promise<{ subject: string }>;
    logout(): Promise<void>;
    end(error: Error | undefined): Promise<void>;
  }

  export function makeWASocket(config: SocketConfig): Socket;
  export function initAuthCreds(): Credentials;
  export function decodeMessageNode(stanza: Stanza, phone: string, lid: string): { fullMessage: Message };
  export function unpadRandomMax16(padded: Uint8Array): Uint8Array;
  export function normalizeMessageContent(content: Content | null | undefined): Content | undefined;
  export function fetchLatestWaWebVersion(options: RequestInit): Promise<{ version: number[] }>;
  export const DEFAULT_CONNECTION_CONFIG: Pick<SocketConfig, "makeSignalRepository">;
  export const BufferJSON: Record<"replacer" | "reviver", (key: string, value: unknown) => unknown>;
  export const proto: {
    Message: { decode(data: Uint8Array): Content; AppStateSyncKeyData: { fromObject(stored: object): unknown } };
    WebMessageInfo: { StubType: { CIPHERTEXT: number } };
  };
}
