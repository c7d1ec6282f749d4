// A stand-in for Baileys, which speaks JSON lines with server.go. It keeps the order of the real one's steps: it
// decrypts, stores its keys, and acknowledges, and what it has decrypted once it cannot decrypt again.
import { AsyncLocalStorage } from "node:async_hooks";
import { EventEmitter } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";

const userOf = (jid) => jid?.split(/[:@]/)[0];

export const BufferJSON = { replacer: (_, value) => value, reviver: (_, value) => value };
export const initAuthCreds = () => ({});
export const unpadRandomMax16 = (padded) => padded.subarray(0, -1);
export const fetchLatestWaWebVersion = () => Promise.reject(new Error("tests have no internet"));
export const proto = {
  Message: { decode: (data) => JSON.parse(Buffer.from(data).toString() || "{}", (key, v) => (key === "mediaKey" ? Buffer.from(v, "base64") : v)) },
  WebMessageInfo: { StubType: { CIPHERTEXT: 2 } },
};

export function normalizeMessageContent(content) {
  const inner = content?.ephemeralMessage ?? content?.editedMessage ?? content?.documentWithCaptionMessage;
  return inner ? normalizeMessageContent(inner.message) : content;
}

export function decodeMessageNode({ attrs }, phone, lid) {
  const fromMe = [userOf(phone), userOf(lid)].includes(userOf(attrs.participant ?? attrs.from));
  const remoteJid = attrs.recipient && !attrs.recipient.endsWith("@bot") ? attrs.recipient : attrs.from;
  const key = { remoteJid, fromMe, id: attrs.id, participant: attrs.participant, remoteJidAlt: attrs.sender_pn, participantAlt: attrs.participant_pn };
  return { fullMessage: { key, pushName: attrs.notify, messageTimestamp: Number(attrs.t) } };
}

export const DEFAULT_CONNECTION_CONFIG = {
  makeSignalRepository({ keys }) {
    const decrypt = (sealed) =>
      keys.transaction(async () => {
        const id = sealed.toString().split(" ", 1)[0];
        if ((await keys.get("session", [id]))[id]) throw new Error("Key used already or never filled");
        await keys.set({ session: { [id]: { used: true } } });
        return sealed.subarray(id.length + 1);
      });
    async function getPNForLID(lid) {
      const name = `${userOf(lid)}_reverse`;
      const phone = (await keys.get("lid-mapping", [name]))[name];
      return phone ? `${phone}:0@s.whatsapp.net` : null;
    }
    return { decryptMessage: (m) => decrypt(m.ciphertext), decryptGroupMessage: (m) => decrypt(m.msg), lidMapping: { getPNForLID } };
  },
};

export function makeWASocket({ auth, waWebSocketUrl, makeSignalRepository, markOnlineOnConnect }) {
  const [ev, ws, pending] = [new EventEmitter(), new EventEmitter(), new AsyncLocalStorage()];
  let dieAt = "";
  const reach = (point) => dieAt === point && process.kill(process.pid, "SIGKILL");
  const keys = {
    get: (type, ids) => auth.keys.get(type, ids),
    set: async (changes) => pending.getStore()?.push(changes) ?? auth.keys.set(changes),
    async transaction(work) {
      if (pending.getStore()) return work();
      const changes = [];
      const result = await pending.run(changes, work);
      reach("decrypted");
      for (const change of changes) await auth.keys.set(change);
      reach("keys stored");
      return result;
    },
  };
  const signalRepository = makeSignalRepository({ creds: auth.creds, keys });
  const socket = connect(Number(new URL(waWebSocketUrl).port), "127.0.0.1").setNoDelay();
  const say = (frame) => new Promise((resolve) => socket.write(`${JSON.stringify(frame)}\n`, resolve));
  let closed = false;
  function end(statusCode) {
    if (closed) return;
    closed = true;
    socket.destroy();
    const error = Object.assign(new Error(`status ${statusCode}`), { output: { statusCode } });
    ev.emit("connection.update", { connection: "close", lastDisconnect: { error } });
  }

  async function take({ attrs, content, die }) {
    const sealed = Buffer.from(`${attrs.id} ${JSON.stringify(content)}!`);
    ws.emit("CB:message", { tag: "message", attrs, content: [{ tag: "enc", attrs: {}, content: sealed }] });
    const [lid, phone] = [attrs.participant ?? attrs.from, attrs.sender_pn ?? attrs.participant_pn].map(userOf);
    if (phone) await keys.set({ "lid-mapping": { [phone]: lid, [`${lid}_reverse`]: phone } });
    dieAt = die;
    const opened = attrs.participant ? signalRepository.decryptGroupMessage({ msg: sealed }) : signalRepository.decryptMessage({ ciphertext: sealed });
    await opened.catch(() => {});
    await say({ do: "ack", id: attrs.id });
    reach("acknowledged");
  }

  async function handle(frame) {
    if (frame.do === "code") ev.emit("connection.update", { qr: frame.id });
    if (frame.do === "paired") ev.emit("creds.update", Object.assign(auth.creds, { me: frame.attrs }));
    if (frame.do === "open") ev.emit("connection.update", { connection: "open", receivedPendingNotifications: true });
    if (frame.do === "close") end(frame.status);
    if (frame.do === "ack") ws.emit("CB:ack,class:message", { attrs: frame.attrs });
    if (frame.do === "message") await take(frame);
  }
  let handling = Promise.resolve();
  const inTurn = (step) => {
    handling = handling.then(step);
  };
  createInterface({ input: socket })
    .on("line", (line) => inTurn(() => handle(JSON.parse(line))))
    .on("error", () => {});
  socket.on("error", () => {}).on("close", () => inTurn(() => end(428)));
  say({ do: "hello", id: auth.creds.me?.id, online: markOnlineOnConnect });

  return {
    ev,
    ws,
    signalRepository,
    async sendMessage(jid, { image, video, audio, document, ...content }, { messageId, quoted, ephemeralExpiration }) {
      if (closed) throw new Error("Connection Closed");
      if (content.text && content.linkPreview !== null) throw new Error("Baileys would fetch the addresses in this text");
      const data = (image ?? video ?? audio ?? document)?.toString("base64");
      const sent = { ...content, data, image: Boolean(image), quoted: quoted?.key, quotedText: quoted?.message.conversation, expiry: ephemeralExpiration };
      await say({ do: "send", id: messageId, jid, sent });
      return { message: { conversation: content.text } };
    },
    sendPresenceUpdate: (_, jid) => say({ do: "typing", jid }),
    readMessages: ([key]) => say({ do: "read", id: key.id, jid: key.remoteJid }),
    groupMetadata: async () => ({ subject: "Family" }),
    logout: () => say({ do: "logout" }).then(() => end(401)),
  };
}
