import type { Attachment, Channel, Incoming, Outgoing, OutgoingFile, Place } from "chela";
import type { Method, Peer } from "./peer.js";
import type { Ref } from "./plugin.js";

/** A file crosses the connection in pieces, so that any size fits and it holds up no other call. */
const pieceBytes = 512 << 10;
const maxInlineBytes = 20 << 20;

type Call<Message> = Ref & { message: Message; transfer: string };
type Sent = Place & { handle: string };

/** Says what the gateway must know of a channel. */
export function offerOf(channel: Channel) {
  const has = (name: keyof Channel) => typeof channel[name] === "function";
  return {
    id: channel.id,
    maxLength: channel.maxLength,
    buttons: channel.showsButtons === true,
    uploads: has("sendFile"),
    fetches: has("fetchFile"),
    types: has("showTyping"),
    edits: has("editMessage"),
    deletes: has("deleteMessage"),
    editPauseMs: channel.editPauseMs,
    reacts: has("setReaction"),
  };
}

/** Many services number their people and messages. */
const named = (value: unknown) => (typeof value === "number" || typeof value === "bigint" ? String(value) : value);

const base64 = (data: Uint8Array) => Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64");

const encoded = (files?: Attachment[]) => files?.map((file) => ({ ...file, ref: named(file.ref), data: file.data && base64(file.data) }));

async function receive(peer: Peer, channel: string, m: Incoming): Promise<void> {
  const files = [...(m.attachments ?? []), ...(m.quote?.attachments ?? [])];
  if (files.reduce((sum, file) => sum + (file.data?.length ?? 0), 0) > maxInlineBytes) {
    throw new Error("the files of a message have more than 20 MiB of data; give each a ref, and the channel a fetchFile");
  }
  const [id, user, group, thread, handle] = [m.id, m.user, m.group, m.thread, m.handle].map(named);
  const quote = m.quote && {
    ...m.quote,
    user: named(m.quote.user),
    handle: named(m.quote.handle),
    attachments: encoded(m.quote.attachments),
  };
  await peer.call("receive", { ...m, id, user, group, thread, handle, attachments: encoded(m.attachments), quote, channel });
}

async function readFile(peer: Peer, transfer: string): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for (;;) {
    const piece = await peer.call<string>("file.read", { transfer, length: pieceBytes });
    if (!piece) return Buffer.concat(pieces);
    pieces.push(Buffer.from(piece, "base64"));
  }
}

/** Returns the methods with which the gateway uses plugins' channels. */
export function channelMethods(peer: Peer, find: (ref: Ref) => Channel): Record<string, Method> {
  return {
    async listen(call: Ref, signal) {
      await find(call).listen({ signal, receive: (m) => receive(peer, call.name, m) });
    },
    async send(call: Call<Outgoing>) {
      const handle = named(await find(call).send(call.message));
      return typeof handle === "string" ? handle : "";
    },
    async sendFile(call: Call<Omit<OutgoingFile, "data">>) {
      await find(call).sendFile?.({ ...call.message, data: await readFile(peer, call.transfer) });
    },
    async fetchFile(call: Call<Attachment>, signal) {
      const content = await find(call).fetchFile?.(call.message, signal);
      if (!content) throw new Error("fetchFile has returned no bytes");
      for await (const part of content instanceof Uint8Array ? [content] : content) {
        for (let at = 0; at < part.length; at += pieceBytes) {
          await peer.call("file.write", { transfer: call.transfer, data: base64(part.subarray(at, at + pieceBytes)) });
        }
      }
    },
    async showTyping(call: Call<Place>) {
      await find(call).showTyping?.(call.message);
    },
    async editMessage(call: Call<Outgoing & Sent>) {
      await find(call).editMessage?.(call.message);
    },
    async deleteMessage(call: Call<Sent>) {
      await find(call).deleteMessage?.(call.message);
    },
    async setReaction(call: Call<Sent & { emoji: string; remove: boolean }>) {
      await find(call).setReaction?.(call.message);
    },
  };
}
