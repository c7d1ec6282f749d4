import type { Spend, Usage } from "./api";

export const route = (...parts: (string | number)[]) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const randomId = () => Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");
export const count = (n: number) => n.toLocaleString("en", n < 10_000 ? {} : { notation: "compact", maximumFractionDigits: 1 });
export const dollars = (n: number) => `$${n.toFixed(n > 0 && n < 0.1 ? 4 : 2)}`;
export const promptTokens = (u: Usage) => u.input + u.cacheRead + u.cacheWrite;
export const allTokens = (u: Usage) => promptTokens(u) + u.output;
export const cost = (s: Spend) => (s.unpricedTokens ? (s.dollars ? `over ${dollars(s.dollars)}` : "price unknown") : dollars(s.dollars));
export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(ms: number) {
  if (ms < 1000) return `${ms} ms`;
  const [size, unit] =
    ms < 60_000 ? [1000, "s"] : ms < 3_600_000 ? [60_000, "min"] : ms < 86_400_000 ? [3_600_000, "h"] : [86_400_000, "d"];
  return `${Number((ms / size).toFixed(1))} ${unit}`;
}

/** Formats a time, with its date unless that is today. */
export function when(time: string | number, seconds = false) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? {} : ({ month: "short", day: "numeric" } as const);
  return date.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit", second: seconds ? "2-digit" : undefined });
}

export function bytes(n: number) {
  const [size, unit] = n < 1 << 10 ? [1, "bytes"] : n < 1 << 20 ? [1 << 10, "KB"] : n < 1 << 30 ? [1 << 20, "MB"] : [1 << 30, "GB"];
  return `${Number((n / size).toFixed(n / size < 10 ? 1 : 0))} ${unit}`;
}

export const sessionName = (key: string) => key.replace(/^agent:(main:)?/, "").replace(/api:[^:]*%3a[^:]*:/, "");
