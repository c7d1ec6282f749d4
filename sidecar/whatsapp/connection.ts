import { EventEmitter, once } from "node:events";
import { type Content, type Failure, fetchLatestWaWebVersion, type Logger, type Message, makeWASocket, proto, type Socket } from "baileys";
import type { Logger as Log } from "chela";
import { arrivalOf, callsInUnlistedGroup, isOurs } from "./arrival.js";
import { Capture } from "./capture.js";
import { bare, madeByChela } from "./ids.js";
import type { Inbox } from "./inbox.js";
import type { Keys } from "./keys.js";
import { Recent } from "./recent.js";
import { describe, notYet, type Settings } from "./settings.js";

/** The statuses with which WhatsApp closes a connection. */
export const status = { loggedOut: 401, forbidden: 403, outdated: 405, timedOut: 408, replaced: 440, restart: 515 };

/** A connection that has lasted so long is made again at once. After a shorter one, the gateway pauses. */
const steadyMs = 60_000;
const openWaitMs = 10_000;

interface Events {
  code: [string];
  open: [];
  /** The messages that waited for this device have all come. */
  caughtUp: [];
  /** The server has taken a message, or refused it with a code. */
  ack: [id: string, error: string | undefined];
  close: [];
}

/** Only Baileys' own words are logged: its details hold keys and people's messages. */
function loggerFor(log: Log): Logger {
  const quiet = () => {};
  const say = (detail: unknown, message?: string) => log.debug(`Baileys: ${message ?? (typeof detail === "string" ? detail : "an error")}`);
  const logger: Logger = { level: "warn", trace: quiet, debug: quiet, info: quiet, warn: say, error: say, child: () => logger };
  return logger;
}

/** The link to WhatsApp's servers. */
export class Connection extends EventEmitter<Events> {
  /** The latest socket, which may have closed. */
  socket: Socket | undefined;
  isOpen = false;
  /** Messages by id, for quoting them, and for a phone that could not decrypt one and asks again. */
  readonly recent = new Recent<Content>(500);
  #version: number[] | undefined;

  constructor(
    private settings: Settings,
    readonly keys: Keys,
    private inbox: Inbox,
    private log: Log,
  ) {
    super();
    this.setMaxListeners(0);
  }

  /** Stays connected for as long as it can, and returns why that has ended. */
  async run(): Promise<Failure> {
    for (let restarts = 0; ; restarts++) {
      const began = Date.now();
      const failure = await this.#connect();
      const code = failure.output?.statusCode;
      if (code === status.loggedOut || code === status.forbidden || code === status.replaced) return failure;
      if (code === status.outdated && !this.#version && !this.settings.webSocketUrl) {
        this.#version = (await fetchLatestWaWebVersion({ signal: AbortSignal.timeout(20_000) })).version;
      } else if (this.keys.credentials.me && Date.now() - began > steadyMs) {
        restarts = 0;
      } else if (code !== status.restart || restarts > 2) {
        return failure;
      }
    }
  }

  /** Returns the socket once it is open. */
  async opened(): Promise<Socket> {
    if (!this.isOpen) await once(this, "open", { signal: AbortSignal.timeout(openWaitMs) }).catch(() => {});
    if (!this.isOpen || !this.socket) throw notYet("WhatsApp is not connected");
    return this.socket;
  }

  #connect(): Promise<Failure> {
    const { settings, keys } = this;
    const capture = new Capture(keys.credentials, (message, unread) => this.#durably(() => this.#keep(message, unread)));
    const socket = makeWASocket({
      auth: { creds: keys.credentials, keys },
      logger: loggerFor(this.log),
      makeSignalRepository: capture.makeSignalRepository,
      // A phone gives no notifications while one of its devices is online.
      markOnlineOnConnect: !settings.selfChat,
      syncFullHistory: false,
      emitOwnEvents: false,
      getMessage: async (key) => (madeByChela(key.id ?? "") ? this.recent.get(key.id ?? "") : undefined),
      ...(this.#version && { version: this.#version }),
      ...(settings.webSocketUrl && { waWebSocketUrl: settings.webSocketUrl }),
    });
    this.socket = socket;
    capture.watch(socket);
    socket.ws.on("CB:ack,class:message", ({ attrs }) => this.emit("ack", attrs.id ?? "", attrs.error));
    socket.ev.on("creds.update", () => {
      this.#durably(() => keys.saveCredentials());
      // Baileys announces the device as online with most such updates. If this fails, the next connection does it.
      if (settings.selfChat && this.isOpen) socket.sendPresenceUpdate("unavailable").catch(() => {});
    });
    socket.ev.on("messages.upsert", ({ messages }) => this.#noteUndecrypted(messages));
    return new Promise((resolve) =>
      socket.ev.on("connection.update", ({ connection, qr, receivedPendingNotifications, lastDisconnect }) => {
        if (qr) this.emit("code", qr);
        if (receivedPendingNotifications) this.emit("caughtUp");
        if (connection !== "open" && connection !== "close") return;
        this.isOpen = connection === "open";
        this.emit(connection);
        if (!this.isOpen) resolve(lastDisconnect?.error ?? new Error("the connection was closed"));
      }),
    );
  }

  #keep(message: Message, unread?: string): void {
    const arrival = arrivalOf(this.settings, this.keys.credentials, message, unread);
    if (arrival) this.inbox.keep(arrival);
    else if (callsInUnlistedGroup(this.settings, message)) {
      this.log.info(`ignored "@chela" in the WhatsApp group ${message.key.remoteJid}; list it in channels.whatsapp.groups`);
    }
  }

  /** If the disk refuses a write, the process ends before Baileys can acknowledge what was not kept. */
  #durably(write: () => void): void {
    try {
      write();
    } catch (error) {
      process.stderr.write(`WhatsApp cannot keep a message or its keys in ${this.settings.dir}: ${describe(error)}\n`);
      process.exit(1);
    }
  }

  #noteUndecrypted(messages: Message[]): void {
    for (const { key, messageStubType } of messages) {
      const ours = isOurs(this.settings, this.keys.credentials, bare(key.remoteJid), key.fromMe === true);
      if (ours && messageStubType === proto.WebMessageInfo.StubType.CIPHERTEXT) {
        this.log.warn(`a WhatsApp message in ${key.remoteJid} could not be decrypted, and is asked for again`);
      }
    }
  }
}
