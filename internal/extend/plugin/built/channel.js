const pieceBytes = 512 << 10;
const maxInlineBytes = 20 << 20;
export function offerOf(channel) {
    const has = (name) => typeof channel[name] === "function";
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
const named = (value) => (typeof value === "number" || typeof value === "bigint" ? String(value) : value);
const base64 = (data) => Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64");
const encoded = (files) => files?.map((file) => ({ ...file, ref: named(file.ref), data: file.data && base64(file.data) }));
async function receive(peer, channel, m) {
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
async function readFile(peer, transfer) {
    const pieces = [];
    for (;;) {
        const piece = await peer.call("file.read", { transfer, length: pieceBytes });
        if (!piece)
            return Buffer.concat(pieces);
        pieces.push(Buffer.from(piece, "base64"));
    }
}
export function channelMethods(peer, find) {
    return {
        async listen(call, signal) {
            await find(call).listen({ signal, receive: (m) => receive(peer, call.name, m) });
        },
        async send(call) {
            const handle = named(await find(call).send(call.message));
            return typeof handle === "string" ? handle : "";
        },
        async sendFile(call) {
            await find(call).sendFile?.({ ...call.message, data: await readFile(peer, call.transfer) });
        },
        async fetchFile(call, signal) {
            const content = await find(call).fetchFile?.(call.message, signal);
            if (!content)
                throw new Error("fetchFile has returned no bytes");
            for await (const part of content instanceof Uint8Array ? [content] : content) {
                for (let at = 0; at < part.length; at += pieceBytes) {
                    await peer.call("file.write", { transfer: call.transfer, data: base64(part.subarray(at, at + pieceBytes)) });
                }
            }
        },
        async showTyping(call) {
            await find(call).showTyping?.(call.message);
        },
        async editMessage(call) {
            await find(call).editMessage?.(call.message);
        },
        async deleteMessage(call) {
            await find(call).deleteMessage?.(call.message);
        },
        async setReaction(call) {
            await find(call).setReaction?.(call.message);
        },
    };
}
