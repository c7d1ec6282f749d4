import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
export function openStore(dir, options) {
    const file = join(dir, `${encodeURIComponent(options.namespace)}.json`);
    const entries = () => {
        const all = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
        return all.filter((entry) => (entry.expiresAt ?? Infinity) > Date.now());
    };
    const save = (all) => {
        mkdirSync(dir, { recursive: true, mode: 0o700 });
        writeFileSync(`${file}.new`, JSON.stringify(all.slice(-(options.maxEntries ?? 10_000))), { mode: 0o600, flush: true });
        renameSync(`${file}.new`, file);
    };
    const without = (key) => entries().filter((entry) => entry.key !== key);
    const lookup = (key) => entries().find((entry) => entry.key === key)?.value;
    const register = (key, value, { ttlMs = options.defaultTtlMs } = {}) => save([...without(key), { key, value, createdAt: Date.now(), ...(ttlMs ? { expiresAt: Date.now() + ttlMs } : {}) }]);
    const consume = (key) => {
        const value = lookup(key);
        save(without(key));
        return value;
    };
    return {
        entries,
        lookup,
        register,
        consume,
        delete: (key) => consume(key) !== undefined,
        clear: () => save([]),
        registerIfAbsent(key, value, more) {
            const absent = lookup(key) === undefined;
            if (absent)
                register(key, value, more);
            return absent;
        },
    };
}
export function openAsyncStore(dir, options) {
    const methods = Object.entries(openStore(dir, options));
    return Object.fromEntries(methods.map(([name, method]) => [name, async (...args) => method(...args)]));
}
