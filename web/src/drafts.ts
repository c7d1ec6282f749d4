// The one guard against losing what was typed. A draft outlasts a change of page, a reload and the closing of its tab.
import { useLayoutEffect, useMemo } from "preact/hooks";
import { useRedraw } from "./hooks";

const prefix = "chela.draft.";
/** Every draft that this tab has changed. Secrets, and what is too large to store, are only here. */
const held = new Map<string, unknown>();
const unstored = new Set<string>();
/** Has an event for each change of a draft, which is named by its key. */
const changes = new EventTarget();

const storedDraft = (key: string) => sessionStorage.getItem(prefix + key) ?? localStorage.getItem(prefix + key);

/** A tab has its own drafts, and otherwise takes up those that another has left. */
export function readDraft<T>(key: string): T | undefined {
  if (held.has(key)) return held.get(key) as T | undefined;
  const stored = storedDraft(key);
  return stored === null ? undefined : JSON.parse(stored);
}

/** Undefined ends a draft. One that is secret is never stored, so leaving the tab asks first. */
export function writeDraft<T>(key: string, value: T | undefined, secret = false) {
  const before = JSON.stringify(readDraft(key));
  held.set(key, value);
  changes.dispatchEvent(new Event(key));
  unstored.delete(key);
  sessionStorage.removeItem(prefix + key);
  // A draft of another tab's is not this one's to end.
  if (localStorage.getItem(prefix + key) === before) localStorage.removeItem(prefix + key);
  if (value === undefined) return;
  if (secret) return void unstored.add(key);
  try {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(prefix + key, JSON.stringify(value));
  } catch {
    unstored.add(key); // The browser's storage is full.
  }
}

/** Redraws when a draft changes, as it does when another tab sends it, or a page that has been left. */
function useChanges(key: string) {
  const redraw = useRedraw();
  useLayoutEffect(() => {
    const changed = () => redraw();
    changes.addEventListener(key, changed);
    return () => changes.removeEventListener(key, changed);
  }, [key]);
}

/** Is as useState, for something that a person has typed and not yet saved. */
export function useDraft<T>(key: string, secret = false) {
  useChanges(key);
  const stored = held.has(key) ? null : storedDraft(key);
  const taken = useMemo((): T | undefined => (stored === null ? undefined : JSON.parse(stored)), [stored]);
  const set = (value: T | undefined) => writeDraft(key, value, secret);
  return [held.has(key) ? (held.get(key) as T | undefined) : taken, set] as const;
}

// Files are too large for the storage above.
const openFiles = () =>
  new Promise<IDBDatabase>((resolve, reject) => {
    const opening = indexedDB.open("chela");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });

async function inFiles<T>(act: (store: IDBObjectStore) => IDBRequest<T>) {
  const database = await openFiles();
  return new Promise<T>((resolve, reject) => {
    const transaction = database.transaction("files", "readwrite");
    const request = act(transaction.objectStore("files"));
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  }).finally(() => database.close());
}

/** Is as useDraft, for files that have been attached. */
export function useFileDraft(name: string) {
  const key = `files.${name}`;
  useChanges(key);
  const redraw = () => changes.dispatchEvent(new Event(key));
  const now = () => (held.get(key) as File[] | undefined) ?? [];
  const restored = useMemo(async () => {
    if (held.has(key)) return;
    const stored = await inFiles<File[] | undefined>((store) => store.get(key)).catch(() => undefined);
    if (!held.has(key)) held.set(key, stored);
    redraw();
  }, [key]);
  async function change(next: (files: File[]) => File[]) {
    await restored;
    const files = next(now());
    held.set(key, files);
    redraw();
    if (files.length) unstored.add(key);
    else unstored.delete(key);
    await (files.length ? inFiles((store) => store.put(files, key)) : inFiles((store) => store.delete(key))).then(
      () => now() === files && unstored.delete(key),
      () => {}, // They stay in this tab, and leaving it asks first.
    );
  }
  return [now(), change] as const;
}

function clear(storage: Storage) {
  for (const key of Object.keys(storage)) if (key.startsWith(prefix)) storage.removeItem(key);
}

function forgetDraftsOfTab() {
  held.clear();
  unstored.clear();
  clear(sessionStorage);
}

/** Drops every draft, as when someone signs out or another person signs in. */
export function forgetDrafts() {
  forgetDraftsOfTab();
  clear(localStorage);
  indexedDB.deleteDatabase("chela");
}

/** Drops the drafts that another person, or the same in another role, has left in this browser or this tab. */
export function keepDraftsOf(user: string) {
  const key = "chela.user";
  const [browser, tab] = [localStorage.getItem(key), sessionStorage.getItem(key)];
  if (browser !== null && browser !== user) forgetDrafts();
  else if (tab !== null && tab !== user) forgetDraftsOfTab();
  for (const storage of [sessionStorage, localStorage]) storage.setItem(key, user);
}

addEventListener("beforeunload", (event) => unstored.size > 0 && event.preventDefault());
addEventListener("storage", ({ key }) => key?.startsWith(prefix) && changes.dispatchEvent(new Event(key.slice(prefix.length))));
