import type { Socket } from "node:net";
import { createInterface } from "node:readline";

interface Frame {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string; data?: { retryAfterMs: number } };
}

/** A method's parameters come from the gateway, whose types they have. */
export type Method = (params: never, signal: AbortSignal) => unknown;

/** The code of an error that trying again cannot mend. */
const permanent = -32001;

/** The gateway hangs up on a longer line. */
const maxLine = 32 << 20;

export const describe = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** One end of JSON-RPC 2.0, a message a line. */
export class Peer {
  #socket: Socket;
  #nextId = 1;
  #waiting = new Map<number, (frame: Frame) => void>();
  #running = new Map<number, AbortController>();
  methods: Record<string, Method> = {
    "$/cancel": ({ id }: { id: number }) => this.#running.get(id)?.abort(),
  };

  constructor(socket: Socket) {
    this.#socket = socket;
    createInterface({ input: socket }).on("line", (line) => void this.#receive(JSON.parse(line)));
  }

  notify(method: string, params: unknown): void {
    this.#send({ method, params });
  }

  call<Result>(method: string, params: unknown): Promise<Result> {
    const id = this.#nextId++;
    this.#send({ id, method, params });
    return new Promise((resolve, reject) =>
      this.#waiting.set(id, (frame) => (frame.error ? reject(new Error(frame.error.message)) : resolve(frame.result as Result))),
    );
  }

  #send(frame: Frame): void {
    const line = `${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`;
    if (Buffer.byteLength(line) >= maxLine) throw new Error("the result is larger than 32 MiB; write it to a file instead");
    this.#socket.write(line);
  }

  async #receive(frame: Frame): Promise<void> {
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
      if (!method) throw new Error(`there is no method ${frame.method}`);
      const result = await method(frame.params as never, controller.signal);
      if (id) this.#send({ id, result: result ?? null });
    } catch (error) {
      const final = error instanceof Object && "permanent" in error && error.permanent;
      const pause = error instanceof Object && "retryAfterMs" in error ? Number(error.retryAfterMs) : Number.NaN;
      const data = Number.isFinite(pause) ? { retryAfterMs: pause } : undefined;
      if (id) this.#send({ id, error: { code: final ? permanent : -32603, message: describe(error), data } });
    }
    this.#running.delete(id);
  }
}
