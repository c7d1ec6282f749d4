import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { status } from "./connection.js";
import { bare, idOf } from "./ids.js";
const pollMs = 20_000;
const catchUpMs = 10_000;
export class Linking {
    #progress = {};
    #failure;
    #changed = () => { };
    constructor(connection) {
        const update = (progress) => {
            this.#progress = progress;
            this.#changed();
        };
        const caughtUp = once(connection, "caughtUp");
        connection.on("code", (code) => update({ code }));
        connection.once("open", async () => {
            await Promise.race([caughtUp, setTimeout(catchUpMs)]);
            update({ number: idOf(bare(connection.keys.credentials.me?.id)) });
        });
        const fail = (error) => {
            this.#failure = error;
            this.#changed();
        };
        connection.run().then((failure) => {
            const unscanned = this.#progress.code && failure.output?.statusCode === status.timedOut && !connection.keys.credentials.me;
            fail(new Error(unscanned ? "the code was not scanned in time; start again" : `WhatsApp did not link: ${failure.message}`));
        }, fail);
    }
    async next(shown) {
        if (!this.#failure && !this.#progress.number && (this.#progress.code ?? "") === shown) {
            const changed = new Promise((resolve) => {
                this.#changed = resolve;
            });
            await Promise.race([changed, setTimeout(pollMs)]);
        }
        if (this.#failure && !this.#progress.number)
            throw this.#failure;
        return this.#progress;
    }
}
