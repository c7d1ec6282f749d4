import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BufferJSON, type Credentials, initAuthCreds, type KeyStore, proto } from "baileys";
import { Folder } from "./disk.js";

const credentialsFile = "creds.json";
const filesAtOnce = 32;

/** An id may hold any character, and differ from another only by case. */
const fileOf = (type: string, id: string) => `${type}-${createHash("sha256").update(id).digest("hex").slice(0, 32)}.json`;

/** The device's keys. Baileys' own store overwrites files in place, and so a kill can empty one. */
export class Keys implements KeyStore {
  readonly credentials: Credentials;
  #folder: Folder;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(account: string) {
    this.#folder = new Folder(account, "keys");
    this.credentials = this.#read(credentialsFile) ?? initAuthCreds();
  }

  #read(name: string): object | undefined {
    const file = join(this.#folder.path, name);
    return existsSync(file) ? JSON.parse(readFileSync(file, "utf8"), BufferJSON.reviver) : undefined;
  }

  /** Baileys does not wait for this, so it is done before Baileys can go on. */
  saveCredentials(): void {
    this.#folder.writeNow(credentialsFile, JSON.stringify(this.credentials, BufferJSON.replacer));
  }

  async get(type: string, ids: string[]): Promise<Record<string, unknown>> {
    await this.#writing;
    const found: Record<string, unknown> = {};
    for (const id of ids) {
      const value = this.#read(fileOf(type, id));
      if (value !== undefined) found[id] = type === "app-state-sync-key" ? proto.Message.AppStateSyncKeyData.fromObject(value) : value;
    }
    return found;
  }

  set(changes: Record<string, Record<string, unknown>>): Promise<void> {
    const files = Object.entries(changes).flatMap(([type, values]) =>
      Object.entries(values).map(([id, value]) => ({
        name: fileOf(type, id),
        text: value ? JSON.stringify(value, BufferJSON.replacer) : "",
      })),
    );
    const written = this.#writing.then(() => this.#write(files));
    this.#writing = written.catch(() => {});
    return written;
  }

  /** Deletions come last: a key that is used up goes only once the session made from it is kept. */
  async #write(files: { name: string; text: string }[]): Promise<void> {
    const kept = files.filter((file) => file.text);
    for (let at = 0; at < kept.length; at += filesAtOnce) {
      await Promise.all(kept.slice(at, at + filesAtOnce).map((file) => this.#folder.write(file.name, file.text)));
    }
    this.#folder.sync();
    for (const file of files) if (!file.text) this.#folder.remove(file.name);
  }
}
