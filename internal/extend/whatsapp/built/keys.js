import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { BufferJSON, initAuthCreds, proto } from "baileys";
import { Folder } from "./disk.js";
const credentialsFile = "creds.json";
const filesAtOnce = 32;
const fileOf = (type, id) => `${type}-${createHash("sha256").update(id).digest("hex").slice(0, 32)}.json`;
export class Keys {
    credentials;
    #folder;
    #writing = Promise.resolve();
    constructor(account) {
        this.#folder = new Folder(account, "keys");
        this.credentials = this.#read(credentialsFile) ?? initAuthCreds();
    }
    #read(name) {
        const file = join(this.#folder.path, name);
        return existsSync(file) ? JSON.parse(readFileSync(file, "utf8"), BufferJSON.reviver) : undefined;
    }
    saveCredentials() {
        this.#folder.writeNow(credentialsFile, JSON.stringify(this.credentials, BufferJSON.replacer));
    }
    async get(type, ids) {
        await this.#writing;
        const found = {};
        for (const id of ids) {
            const value = this.#read(fileOf(type, id));
            if (value !== undefined)
                found[id] = type === "app-state-sync-key" ? proto.Message.AppStateSyncKeyData.fromObject(value) : value;
        }
        return found;
    }
    set(changes) {
        const files = Object.entries(changes).flatMap(([type, values]) => Object.entries(values).map(([id, value]) => ({
            name: fileOf(type, id),
            text: value ? JSON.stringify(value, BufferJSON.replacer) : "",
        })));
        const written = this.#writing.then(() => this.#write(files));
        this.#writing = written.catch(() => { });
        return written;
    }
    async #write(files) {
        const kept = files.filter((file) => file.text);
        for (let at = 0; at < kept.length; at += filesAtOnce) {
            await Promise.all(kept.slice(at, at + filesAtOnce).map((file) => this.#folder.write(file.name, file.text)));
        }
        this.#folder.sync();
        for (const file of files)
            if (!file.text)
                this.#folder.remove(file.name);
    }
}
