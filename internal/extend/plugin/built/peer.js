import { createInterface } from "node:readline";
const permanent = -32001;
const maxLine = 32 << 20;
export const describe = (error) => (error instanceof Error ? error.message : String(error));
export class Peer {
    #socket;
    #nextId = 1;
    #waiting = new Map();
    #running = new Map();
    methods = {
        "$/cancel": ({ id }) => this.#running.get(id)?.abort(),
    };
    constructor(socket) {
        this.#socket = socket;
        createInterface({ input: socket }).on("line", (line) => void this.#receive(JSON.parse(line)));
    }
    notify(method, params) {
        this.#send({ method, params });
    }
    call(method, params) {
        const id = this.#nextId++;
        this.#send({ id, method, params });
        return new Promise((resolve, reject) => this.#waiting.set(id, (frame) => (frame.error ? reject(new Error(frame.error.message)) : resolve(frame.result))));
    }
    #send(frame) {
        const line = `${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`;
        if (Buffer.byteLength(line) >= maxLine)
            throw new Error("the result is larger than 32 MiB; write it to a file instead");
        this.#socket.write(line);
    }
    async #receive(frame) {
        const id = frame.id ?? 0;
        if (frame.method === undefined) {
            this.#waiting.get(id)?.(frame);
            this.#waiting.delete(id);
            return;
        }
        const controller = new AbortController();
        this.#running.set(id, controller);
        try {
            const method = this.methods[frame.method];
            if (!method)
                throw new Error(`there is no method ${frame.method}`);
            const result = await method(frame.params, controller.signal);
            if (id)
                this.#send({ id, result: result ?? null });
        }
        catch (error) {
            const final = error instanceof Object && "permanent" in error && error.permanent;
            const pause = error instanceof Object && "retryAfterMs" in error ? Number(error.retryAfterMs) : Number.NaN;
            const data = Number.isFinite(pause) ? { retryAfterMs: pause } : undefined;
            if (id)
                this.#send({ id, error: { code: final ? permanent : -32603, message: describe(error), data } });
        }
        this.#running.delete(id);
    }
}
