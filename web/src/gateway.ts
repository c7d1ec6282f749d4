// The one connection. Its address is always the page's own, so that no link can send the token elsewhere.
import type { Events, Methods, Params, Result } from "./api";

type Frame = {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { message: string; data?: { code?: string } };
};
export type Link = { state: "connecting" | "online" | "offline" | "signed-out"; reason?: string };

const firstPause = 800;
const longestPause = 15_000;
/** The gateway ticks every 30 s, so a longer silence is a dead connection. */
const silenceLimit = 75_000;

const bus = new EventTarget();
const waiting = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
let socket: WebSocket | undefined;
let timer: number | undefined;
let pause = firstPause;
let lastId = 0;

export let link: Link = { state: "connecting" };
/** Whoever is signed in. It is known before a page is shown, and read again with each connection. */
export let me: Result<"dashboard.me"> | undefined;
/** The token of the connection. */
let used: string | null = null;

export const isOwner = () => me?.role === "owner";

const emit = (name: string, detail?: unknown) => bus.dispatchEvent(new CustomEvent(name, { detail }));

function setLink(next: Link) {
  link = next;
  emit("link");
}

/** Listens to an event until the returned function is called. */
export function on<Name extends keyof Events | "link">(
  name: Name,
  listener: (event: Name extends keyof Events ? Events[Name] : unknown) => void,
) {
  const handle = (event: Event) => listener((event as CustomEvent).detail);
  bus.addEventListener(name, handle);
  return () => bus.removeEventListener(name, handle);
}

export function call<Name extends keyof Methods>(method: Name, params: Params<Name>): Promise<Result<Name>> {
  if (link.state !== "online") return Promise.reject(new Error("The gateway cannot be reached. Try again once it is back."));
  return send(method, params);
}

function send<Name extends keyof Methods>(method: Name, params: Params<Name>): Promise<Result<Name>> {
  return new Promise((resolve, reject) => {
    waiting.set(++lastId, { resolve: resolve as (result: unknown) => void, reject });
    socket?.send(JSON.stringify({ jsonrpc: "2.0", id: lastId, method, params }));
  });
}

function after(ms: number, action: () => void) {
  clearTimeout(timer);
  timer = window.setTimeout(action, ms);
}

function drop() {
  clearTimeout(timer);
  if (socket) {
    socket.onclose = socket.onmessage = null;
    socket.close();
  }
  for (const open of waiting.values()) open.reject(new Error("The connection was lost before the gateway answered."));
  waiting.clear();
}

function lost() {
  drop();
  setLink({ state: "offline", reason: link.reason });
  after(pause, connect);
  pause = Math.min(pause * 1.7, longestPause);
}

async function greeted({ error }: Frame) {
  if (error?.data?.code === "AUTH_TOKEN_MISMATCH")
    return forget("The gateway does not know this token. It may have been revoked, or your access has ended.");
  if (error) return setLink({ state: "offline", reason: error.message });
  const greeter = socket;
  try {
    me = await send("dashboard.me", {});
  } catch (refusal) {
    const open = socket === greeter && socket?.readyState === WebSocket.OPEN;
    const forbidden = refusal instanceof Error && refusal.message.includes("owner's token");
    if (open && forbidden) forget("This token is for a program. Send /dashboard in your chat for a link that signs you in.");
    else if (open) lost();
    return;
  }
  pause = firstPause;
  setLink({ state: "online" });
  call("sessions.subscribe", {}).catch(() => {}); // This fails only if the connection is lost.
  emit("connected");
}

function connect() {
  const token = localStorage.getItem("chela.token");
  used = token;
  drop();
  if (!token) return setLink({ state: "signed-out", reason: link.reason });
  const opened = new WebSocket(new URL("rpc", location.href.replace(/^http/, "ws")));
  socket = opened;
  after(silenceLimit, lost);
  opened.onclose = lost;
  opened.onmessage = ({ data }) => {
    after(silenceLimit, lost);
    const frame: Frame = JSON.parse(data);
    if (frame.method === "connect.challenge") {
      const params = { client: { id: "dashboard" }, caps: ["tool-events"], auth: { token } };
      opened.send(JSON.stringify({ jsonrpc: "2.0", id: 0, method: "connect", params }));
    } else if (frame.method) {
      emit(frame.method, frame.params);
    } else if (frame.id === 0) {
      greeted(frame);
    } else if (frame.id) {
      const open = waiting.get(frame.id);
      waiting.delete(frame.id);
      if (frame.error) open?.reject(new Error(frame.error.message));
      else open?.resolve(frame.result);
    }
  };
}

/** The name of the token that a link gave this browser. */
export const ownTokenName = () => localStorage.getItem("chela.name") ?? "";

export function signIn(token: string, name = "") {
  localStorage.setItem("chela.name", name);
  localStorage.setItem("chela.token", token);
  me = undefined;
  setLink({ state: "connecting" });
  connect();
}

function forget(reason?: string) {
  // Another tab may have signed in since this one connected.
  if (![used, null].includes(localStorage.getItem("chela.token"))) return connect();
  localStorage.removeItem("chela.token");
  localStorage.removeItem("chela.name");
  me = undefined;
  drop();
  setLink({ state: "signed-out", reason });
}

export async function signOut() {
  const name = ownTokenName();
  if (name && link.state !== "online") return forget(`The gateway cannot be reached, so have \`chela tokens revoke ${name}\` run too.`);
  if (name) await call("dashboard.signOut", {}).catch(() => {}); // Revoking one's own token ends the connection.
  forget();
}

/** Connects, after trading the code of a one-time link for a token if the address has one. */
export async function start() {
  const code = /^#code=(\w+)$/.exec(location.hash)?.[1];
  if (!code) return connect();
  history.replaceState(null, "", location.pathname);
  // The token from an earlier link gets a new secret, so that what was started with it goes on.
  const headers = { "X-Chela-Token": (ownTokenName() && localStorage.getItem("chela.token")) ?? "" };
  const answer = await fetch("dashboard/sign-in", { method: "POST", headers, body: code }).catch(() => undefined);
  const text = (await answer?.text()) ?? "The gateway cannot be reached. Start it, and run `chela dashboard` again.";
  if (!answer?.ok) {
    link = { state: "connecting", reason: text };
    return connect();
  }
  const [name, token = ""] = text.split(" ");
  signIn(token, name);
}

addEventListener("hashchange", () => location.hash.startsWith("#code=") && start());
// All tabs of a browser are one person's.
addEventListener("storage", ({ key }) => key === "chela.token" && connect());
addEventListener("online", () => link.state === "offline" && connect());
