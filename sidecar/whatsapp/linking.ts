import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { type Connection, status } from "./connection.js";
import { bare, idOf } from "./ids.js";

/** The text of the QR code to show, or the number once it is linked. */
export interface Progress {
  code?: string;
  number?: string;
}

/** A call returns within this time, as the gateway waits for no call for long. */
const pollMs = 20_000;
const catchUpMs = 10_000;

/** Links this device to a phone. */
export class Linking {
  #progress: Progress = {};
  #failure: Error | undefined;
  #changed = () => {};

  constructor(connection: Connection) {
    const update = (progress: Progress) => {
      this.#progress = progress;
      this.#changed();
    };
    const caughtUp = once(connection, "caughtUp");
    connection.on("code", (code) => update({ code }));
    connection.once("open", async () => {
      // The phone shows the device as linked once it has taken what waits for it.
      await Promise.race([caughtUp, setTimeout(catchUpMs)]);
      update({ number: idOf(bare(connection.keys.credentials.me?.id)) });
    });
    const fail = (error: Error) => {
      this.#failure = error;
      this.#changed();
    };
    connection.run().then((failure) => {
      const unscanned = this.#progress.code && failure.output?.statusCode === status.timedOut && !connection.keys.credentials.me;
      fail(new Error(unscanned ? "the code was not scanned in time; start again" : `WhatsApp did not link: ${failure.message}`));
    }, fail);
  }

  /** Returns once there is something newer than the code that is shown, or after a while. */
  async next(shown: string): Promise<Progress> {
    if (!this.#failure && !this.#progress.number && (this.#progress.code ?? "") === shown) {
      const changed = new Promise<void>((resolve) => {
        this.#changed = resolve;
      });
      await Promise.race([changed, setTimeout(pollMs)]);
    }
    if (this.#failure && !this.#progress.number) throw this.#failure;
    return this.#progress;
  }
}
