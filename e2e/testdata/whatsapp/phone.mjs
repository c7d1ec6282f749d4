// Loaded before the plugin, this plays what Crabline lacks around the real Baileys: a phone that scans the QR code,
// encrypts what it sends and logs the device out, and a server for uploads. It also keeps Baileys on loopback.
//
// A text from Crabline that is JSON stands for a stanza: {attrs, content, die}, {logout} or {ignore}.
import { createHmac } from "node:crypto";
import http from "node:http";
import https from "node:https";
import { syncBuiltinESMExports } from "node:module";
import net from "node:net";

const { BAILEYS, PHONE_URL } = process.env;
const baileys = await import(`${BAILEYS}/lib/index.js`);
const { WebSocketClient } = await import(`${BAILEYS}/lib/Socket/Client/index.js`);
const { Curve, DEFAULT_CONNECTION_CONFIG: defaults, proto } = baileys;

const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function (...args) {
  const [to] = args.flat();
  if (to.host !== "127.0.0.1" || Number(to.port) === 443) throw new Error(`the test allows no connection to ${to.host}:${to.port}`);
  return connect.apply(this, args);
};
https.request = (options, answered) => http.request({ ...options, hostname: "127.0.0.1", port: new URL(PHONE_URL).port }, answered);
syncBuiltinESMExports();

// Crabline knows only some of the protocol's abbreviations, and hangs up on the others. So all words are written out.
const { TOKEN_MAP } = await import(`${BAILEYS}/lib/WABinary/constants.js`);
for (const word of Object.keys(TOKEN_MAP)) delete TOKEN_MAP[word];

const { makeSignalRepository } = defaults;
const logger = defaults.logger.child({}, { level: "silent" });
let device;
defaults.makeSignalRepository = (auth, ...rest) => {
  device = auth.creds;
  return makeSignalRepository(auth, ...rest);
};

const node = (tag, attrs, content) => ({ tag, attrs, content });
const { emit, send } = WebSocketClient.prototype;

async function pair(ws) {
  const refs = [node("ref", {}, Buffer.from("first-ref"))];
  emit.call(ws, "CB:iq,type:set,pair-device", node("iq", { id: "pair-1" }, [node("pair-device", {}, refs)]));
  await fetch(`${PHONE_URL}/scan`);
  const account = Curve.generateKeyPair();
  const details = proto.ADVDeviceIdentity.encode({ rawId: 1, keyIndex: 1 }).finish();
  const accountSignature = Curve.sign(account.private, Buffer.concat([Buffer.from([6, 0]), details, device.signedIdentityKey.public]));
  const signed = proto.ADVSignedDeviceIdentity.encode({ details, accountSignature, accountSignatureKey: account.public }).finish();
  const hmac = createHmac("sha256", Buffer.from(device.advSecretKey, "base64")).update(signed).digest();
  const identity = node("device-identity", {}, proto.ADVSignedDeviceIdentityHMAC.encode({ details: signed, hmac }).finish());
  const named = node("device", { jid: "15550000000:3@s.whatsapp.net", lid: "15550000000:3@lid" });
  emit.call(ws, "CB:iq,,pair-success", node("iq", { id: "pair-2" }, [node("pair-success", {}, [identity, named])]));
  emit.call(ws, "CB:stream:error", node("stream:error", { code: "515" }));
}

/** Returns a sender with keys of their own, who has a session with the device. */
async function newSender() {
  const stored = {};
  const store = {
    get: async (type, ids) => Object.fromEntries(ids.map((id) => [id, stored[type]?.[id]])),
    set: async (changes) => Object.entries(changes).map(([type, values]) => Object.assign((stored[type] ??= {}), values)),
  };
  const keys = baileys.addTransactionCapability(store, logger, defaults.transactionOpts);
  const sender = makeSignalRepository({ creds: baileys.initAuthCreds(), keys }, logger);
  const { keyId, keyPair, signature } = device.signedPreKey;
  const session = {
    registrationId: device.registrationId,
    identityKey: baileys.generateSignalPubKey(device.signedIdentityKey.public),
    signedPreKey: { keyId, signature, publicKey: baileys.generateSignalPubKey(keyPair.public) },
  };
  await sender.injectE2ESession({ jid: device.me.id, session });
  return sender;
}

const senders = new Map();
const padded = (content) => baileys.encodeWAMessage(proto.Message.fromObject(content));
let dying = "";

async function deliver(ws, stanza, { attrs, content, die, logout, ignore }) {
  if (ignore) return;
  if (logout) return emit.call(ws, "CB:stream:error", node("stream:error", { code: "401" }, [node("conflict", { type: "device_removed" })]));
  const author = attrs.participant ?? attrs.from;
  if (!senders.has(author)) senders.set(author, await newSender());
  const sender = senders.get(author);
  const parts = [];
  let direct = content;
  if (attrs.participant) {
    const group = { group: attrs.from, meId: author };
    const axolotlSenderKeyDistributionMessage = await sender.getSenderKeyDistributionMessage(group);
    direct = { senderKeyDistributionMessage: { groupId: attrs.from, axolotlSenderKeyDistributionMessage } };
    parts.push(node("enc", { v: "2", type: "skmsg" }, (await sender.encryptGroupMessage({ ...group, data: padded(content) })).ciphertext));
  }
  const { type, ciphertext } = await sender.encryptMessage({ jid: device.me.id, data: padded(direct) });
  dying = die ? stanza.attrs.id : "";
  emit.call(ws, "CB:message", node("message", { ...stanza.attrs, ...attrs }, [node("enc", { v: "2", type }, ciphertext), ...parts]));
}

// The process dies as Baileys makes the receipt of the message, which is before it emits it.
WebSocketClient.prototype.send = function (frame, sent) {
  const receipt = dying && /sendReceipt/.test(new Error().stack);
  const result = send.call(this, frame, sent);
  if (receipt) process.kill(process.pid, "SIGKILL");
  return result;
};
Error.stackTraceLimit = 30;

let delivering = Promise.resolve();
WebSocketClient.prototype.emit = function (name, ...args) {
  if (name === "close") process.stderr.write(`Crabline has closed the connection: ${args.join(" ")}\n`);
  if (!device.me && name === "CB:success") return Boolean(pair(this));
  // Crabline leaves the device out of its LID, and Baileys would then take the phone for itself.
  if (name === "CB:success") args[0].attrs.lid = device.me.lid;
  if (!device.me && name === "CB:ib,,offline") return true;
  const text = name === "CB:message" && proto.Message.decode(args[0].content[0].content).conversation;
  if (!text?.startsWith?.("{")) return emit.call(this, name, ...args);
  delivering = delivering.then(() => deliver(this, args[0], JSON.parse(text)));
  return true;
};
