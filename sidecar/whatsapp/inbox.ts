import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Arrival } from "./arrival.js";
import { Folder } from "./disk.js";

/** Keeps messages from before Baileys acknowledges them until the gateway has stored them. */
export class Inbox {
  #folder: Folder;
  #waiting: string[];
  #last: number;
  #wake = () => {};
  #closed = false;

  constructor(account: string) {
    this.#folder = new Folder(account, "inbox");
    this.#waiting = readdirSync(this.#folder.path)
      .filter((name) => /^\d+\.json$/.test(name))
      .sort();
    this.#last = Number.parseInt(this.#waiting.at(-1) ?? "0", 10);
  }

  /** Returns once the message is on the disk. */
  keep(arrival: Arrival): void {
    const name = `${String(++this.#last).padStart(12, "0")}.json`;
    this.#folder.writeNow(name, JSON.stringify(arrival));
    this.#waiting.push(name);
    this.#wake();
  }

  /** Passes messages on in order. After `close` it returns once none is left. */
  async deliver(take: (arrival: Arrival) => Promise<void>): Promise<void> {
    for (;;) {
      const name = this.#waiting[0];
      if (name) {
        await take(JSON.parse(readFileSync(join(this.#folder.path, name), "utf8")));
        this.#folder.remove(name);
        this.#waiting.shift();
      } else if (this.#closed) {
        return;
      } else {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    }
  }

  close(): void {
    this.#closed = true;
    this.#wake();
  }
}
