import { randomUUID } from "node:crypto";
import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { open, rename } from "node:fs/promises";
import { join } from "node:path";

/** A private folder whose files are replaced whole, so that a kill or a power cut leaves the old or the new. */
export class Folder {
  readonly path: string;
  #scratch: string;

  /** The gateway makes and empties the account's folder `tmp`. */
  constructor(account: string, name: string) {
    this.path = join(account, name);
    this.#scratch = join(account, "tmp");
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    syncFolder(account);
  }

  /** Returns once the file is on the disk. Nothing else runs meanwhile. */
  writeNow(name: string, text: string): void {
    const draft = join(this.#scratch, randomUUID());
    const file = openSync(draft, "wx", 0o600);
    try {
      writeFileSync(file, text);
      fsyncSync(file);
    } finally {
      closeSync(file);
    }
    renameSync(draft, join(this.path, name));
    this.sync();
  }

  /** Writes one of many files. They are on the disk after `sync`. */
  async write(name: string, text: string): Promise<void> {
    const draft = join(this.#scratch, randomUUID());
    const file = await open(draft, "wx", 0o600);
    try {
      await file.writeFile(text);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, join(this.path, name));
  }

  remove(name: string): void {
    rmSync(join(this.path, name), { force: true });
  }

  sync(): void {
    syncFolder(this.path);
  }
}

function syncFolder(path: string): void {
  // Windows cannot open a folder.
  if (process.platform === "win32") return;
  const folder = openSync(path, "r");
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
