import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface StoreOptions {
  namespace: string;
  maxEntries?: number;
  defaultTtlMs?: number;
}

interface Entry {
  key: string;
  value: unknown;
  createdAt: number;
  expiresAt?: number;
}

/** Opens a small store of JSON values, which is one file. When it is full, the oldest goes. */
export function openStore(dir: string, options: StoreOptions) {
  const file = join(dir, `${encodeURIComponent(options.namespace)}.json`);
  const entries = (): Entry[] => {
    const all: Entry[] = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
    return all.filter((entry) => (entry.expiresAt ?? Infinity) > Date.now());
  };
  const save = (all: Entry[]) => {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.new`, JSON.stringify(all.slice(-(options.maxEntries ?? 10_000))), { mode: 0o600, flush: true });
    renameSync(`${file}.new`, file);
  };
  const without = (key: string) => entries().filter((entry) => entry.key !== key);
  const lookup = (key: string) => entries().find((entry) => entry.key === key)?.value;
  const register = (key: string, value: unknown, { ttlMs = options.defaultTtlMs } = {}) =>
    save([...without(key), { key, value, createdAt: Date.now(), ...(ttlMs ? { expiresAt: Date.now() + ttlMs } : {}) }]);
  const consume = (key: string) => {
    const value = lookup(key);
    save(without(key));
    return value;
  };
  return {
    entries,
    lookup,
    register,
    consume,
    delete: (key: string) => consume(key) !== undefined,
    clear: () => save([]),
    registerIfAbsent(key: string, value: unknown, more?: { ttlMs?: number }) {
      const absent = lookup(key) === undefined;
      if (absent) register(key, value, more);
      return absent;
    },
  };
}

/** The same store, with methods that return promises. */
export function openAsyncStore(dir: string, options: StoreOptions) {
  const methods: [string, (...args: never[]) => unknown][] = Object.entries(openStore(dir, options));
  return Object.fromEntries(methods.map(([name, method]) => [name, async (...args: never[]) => method(...args)]));
}
