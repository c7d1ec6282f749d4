import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Folder } from "./disk.js";
export class Inbox {
    #folder;
    #waiting;
    #last;
    #wake = () => { };
    #closed = false;
    constructor(account) {
        this.#folder = new Folder(account, "inbox");
        this.#waiting = readdirSync(this.#folder.path)
            .filter((name) => /^\d+\.json$/.test(name))
            .sort();
        this.#last = Number.parseInt(this.#waiting.at(-1) ?? "0", 10);
    }
    keep(arrival) {
        const name = `${String(++this.#last).padStart(12, "0")}.json`;
        this.#folder.writeNow(name, JSON.stringify(arrival));
        this.#waiting.push(name);
        this.#wake();
    }
    async deliver(take) {
        for (;;) {
            const name = this.#waiting[0];
            if (name) {
                await take(JSON.parse(readFileSync(join(this.#folder.path, name), "utf8")));
                this.#folder.remove(name);
                this.#waiting.shift();
            }
            else if (this.#closed) {
                return;
            }
            else {
                await new Promise((resolve) => {
                    this.#wake = resolve;
                });
            }
        }
    }
    close() {
        this.#closed = true;
        this.#wake();
    }
}
