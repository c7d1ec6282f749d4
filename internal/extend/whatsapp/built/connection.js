import { EventEmitter, once } from "node:events";
import { fetchLatestWaWebVersion, makeWASocket, proto } from "baileys";
import { arrivalOf, callsInUnlistedGroup, isOurs } from "./arrival.js";
import { Capture } from "./capture.js";
import { bare, madeByChela } from "./ids.js";
import { Recent } from "./recent.js";
import { describe, notYet } from "./settings.js";
export const status = { loggedOut: 401, forbidden: 403, outdated: 405, timedOut: 408, replaced: 440, restart: 515 };
const steadyMs = 60_000;
const openWaitMs = 10_000;
function loggerFor(log) {
    const quiet = () => { };
    const say = (detail, message) => log.debug(`Baileys: ${message ?? (typeof detail === "string" ? detail : "an error")}`);
    const logger = { level: "warn", trace: quiet, debug: quiet, info: quiet, warn: say, error: say, child: () => logger };
    return logger;
}
export class Connection extends EventEmitter {
    settings;
    keys;
    inbox;
    log;
    socket;
    isOpen = false;
    recent = new Recent(500);
    #version;
    constructor(settings, keys, inbox, log) {
        super();
        this.settings = settings;
        this.keys = keys;
        this.inbox = inbox;
        this.log = log;
        this.setMaxListeners(0);
    }
    async run() {
        for (let restarts = 0;; restarts++) {
            const began = Date.now();
            const failure = await this.#connect();
            const code = failure.output?.statusCode;
            if (code === status.loggedOut || code === status.forbidden || code === status.replaced)
                return failure;
            if (code === status.outdated && !this.#version && !this.settings.webSocketUrl) {
                this.#version = (await fetchLatestWaWebVersion({ signal: AbortSignal.timeout(20_000) })).version;
            }
            else if (this.keys.credentials.me && Date.now() - began > steadyMs) {
                restarts = 0;
            }
            else if (code !== status.restart || restarts > 2) {
                return failure;
            }
        }
    }
    async opened() {
        if (!this.isOpen)
            await once(this, "open", { signal: AbortSignal.timeout(openWaitMs) }).catch(() => { });
        if (!this.isOpen || !this.socket)
            throw notYet("WhatsApp is not connected");
        return this.socket;
    }
    #connect() {
        const { settings, keys } = this;
        const capture = new Capture(keys.credentials, (message, unread) => this.#durably(() => this.#keep(message, unread)));
        const socket = makeWASocket({
            auth: { creds: keys.credentials, keys },
            logger: loggerFor(this.log),
            makeSignalRepository: capture.makeSignalRepository,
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
            if (settings.selfChat && this.isOpen)
                socket.sendPresenceUpdate("unavailable").catch(() => { });
        });
        socket.ev.on("messages.upsert", ({ messages }) => this.#noteUndecrypted(messages));
        return new Promise((resolve) => socket.ev.on("connection.update", ({ connection, qr, receivedPendingNotifications, lastDisconnect }) => {
            if (qr)
                this.emit("code", qr);
            if (receivedPendingNotifications)
                this.emit("caughtUp");
            if (connection !== "open" && connection !== "close")
                return;
            this.isOpen = connection === "open";
            this.emit(connection);
            if (!this.isOpen)
                resolve(lastDisconnect?.error ?? new Error("the connection was closed"));
        }));
    }
    #keep(message, unread) {
        const arrival = arrivalOf(this.settings, this.keys.credentials, message, unread);
        if (arrival)
            this.inbox.keep(arrival);
        else if (callsInUnlistedGroup(this.settings, message)) {
            this.log.info(`ignored "@chela" in the WhatsApp group ${message.key.remoteJid}; list it in channels.whatsapp.groups`);
        }
    }
    #durably(write) {
        try {
            write();
        }
        catch (error) {
            process.stderr.write(`WhatsApp cannot keep a message or its keys in ${this.settings.dir}: ${describe(error)}\n`);
            process.exit(1);
        }
    }
    #noteUndecrypted(messages) {
        for (const { key, messageStubType } of messages) {
            const ours = isOurs(this.settings, this.keys.credentials, bare(key.remoteJid), key.fromMe === true);
            if (ours && messageStubType === proto.WebMessageInfo.StubType.CIPHERTEXT) {
                this.log.warn(`a WhatsApp message in ${key.remoteJid} could not be decrypted, and is asked for again`);
            }
        }
    }
}
