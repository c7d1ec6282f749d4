import { randomUUID } from "node:crypto";
import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { open, rename } from "node:fs/promises";
import { join } from "node:path";
export class Folder {
    path;
    #scratch;
    constructor(account, name) {
        this.path = join(account, name);
        this.#scratch = join(account, "tmp");
        mkdirSync(this.path, { recursive: true, mode: 0o700 });
        syncFolder(account);
    }
    writeNow(name, text) {
        const draft = join(this.#scratch, randomUUID());
        const file = openSync(draft, "wx", 0o600);
        try {
            writeFileSync(file, text);
            fsyncSync(file);
        }
        finally {
            closeSync(file);
        }
        renameSync(draft, join(this.path, name));
        this.sync();
    }
    async write(name, text) {
        const draft = join(this.#scratch, randomUUID());
        const file = await open(draft, "wx", 0o600);
        try {
            await file.writeFile(text);
            await file.sync();
        }
        finally {
            await file.close();
        }
        await rename(draft, join(this.path, name));
    }
    remove(name) {
        rmSync(join(this.path, name), { force: true });
    }
    sync() {
        syncFolder(this.path);
    }
}
function syncFolder(path) {
    if (process.platform === "win32")
        return;
    const folder = openSync(path, "r");
    try {
        fsyncSync(folder);
    }
    finally {
        closeSync(folder);
    }
}
