import type { Json } from "./api";
import { call } from "./gateway";

export type Change = [path: string[], value: Json];
type Tree = { [key: string]: Json };

export const isTree = (value: Json | undefined): value is Tree => typeof value === "object" && value !== null && !Array.isArray(value);

export const valueAt = (root: Json | undefined, path: string[]) =>
  path.reduce((value, key) => (isTree(value) ? value[key] : undefined), root);

export const accountPath = (channel: string, id: string) => ["channels", channel, ...(id && id !== "default" ? ["accounts", id] : [])];

export const savedNotice = (waiting: string[]) =>
  waiting.length ? `Saved. Restart the gateway to apply ${waiting.join(", ")}.` : "Saved and applied.";

/** Saves changes to the config, and returns what to tell the user. Null removes a key. */
export async function patchConfig(changes: Change[], baseHash?: string) {
  const patch: Tree = Object.create(null);
  for (const [path, value] of changes) {
    let tree = patch;
    for (const key of path.slice(0, -1)) {
      tree[key] ??= Object.create(null);
      tree = tree[key] as Tree;
    }
    tree[path.at(-1) ?? ""] = value;
  }
  return savedNotice((await call("config.patch", { raw: JSON.stringify(patch), baseHash })).needsRestart);
}
