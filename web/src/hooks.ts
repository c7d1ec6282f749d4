import { useEffect, useMemo, useReducer, useRef, useState } from "preact/hooks";
import type { Events, Methods, Params, Result } from "./api";
import { call, link, on } from "./gateway";

export type Query<T> = { data?: T; error?: string; reload(): void };

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Returns a function that runs load, or runs it once more afterwards if it is running. */
export function coalesce(load: () => Promise<void>) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await load();
    }
    running = false;
  };
}

/** How often a page that can be seen reads its lists again. */
const liveEveryMs = 3000;
const liveQueries = new Set<() => void>();

/** Has something read again along with the live queries, until the returned function is called. */
export function keepLive(reload: () => void) {
  liveQueries.add(reload);
  return () => liveQueries.delete(reload);
}

/** Reads every live query again. */
export function reloadQueries() {
  if (!document.hidden) for (const reload of liveQueries) reload();
}

setInterval(reloadQueries, liveEveryMs);
document.addEventListener("visibilitychange", reloadQueries);

/**
 * The one way for a list to stay live. It calls a method, and again every few seconds, after each of the user's
 * actions, and at once after a reconnection or one of the events. "once" is for what is costly or does not change.
 * Null parameters call nothing.
 */
export function useQuery<Name extends keyof Methods>(
  method: Name,
  params: Params<Name> | null,
  events: (keyof Events)[] | "once" = [],
): Query<Result<Name>> {
  const [state, setState] = useState<{ data?: Result<Name>; error?: string }>({});
  const key = JSON.stringify(params);
  const newest = useRef(key);
  newest.current = key;
  const reload = useMemo(() => {
    let data: Result<Name> | undefined;
    let shown = "";
    return coalesce(async () => {
      if (!params || link.state !== "online") return;
      const next = await call(method, params).then(
        (result) => ({ data: result }),
        (error) => (link.state === "online" ? { data, error: messageOf(error) } : undefined),
      );
      const text = JSON.stringify(next);
      if (!next || newest.current !== key || text === shown) return;
      [data, shown] = [next.data, text];
      setState(next);
    });
  }, [method, key]);
  useEffect(() => {
    reload();
    const stops = [on("connected", reload), ...(events === "once" ? [] : [keepLive(reload), ...events.map((name) => on(name, reload))])];
    return () => {
      for (const stop of stops) stop();
    };
  }, [reload]);
  return params ? { ...state, reload } : { reload };
}

export function useRedraw() {
  return useReducer<number, void>((count) => count + 1, 0)[1];
}

/** Returns a value once it has stopped changing. */
export function useSettled(value: string) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), 200);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

export const useApprovals = () => useQuery("approvals.list", {}, ["exec.approval.requested", "exec.approval.resolved"]);
