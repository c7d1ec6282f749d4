import { type FunctionComponent, render } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { Chat } from "./chat/chat";
import { forgetDrafts, keepDraftsOf } from "./drafts";
import { route } from "./format";
import { Field, Form } from "./forms";
import { isOwner, link, me, on, signIn, signOut, start } from "./gateway";
import { messageOf, useApprovals, useRedraw } from "./hooks";
import { Icon, type IconName } from "./icons";
import { Activity } from "./pages/activity";
import { Backups } from "./pages/backups";
import { Changes } from "./pages/changes";
import { Channels } from "./pages/channels";
import { Connections } from "./pages/connections";
import { Files } from "./pages/files";
import { Lists } from "./pages/lists";
import { Logs } from "./pages/logs";
import { Memory } from "./pages/memory";
import { Nodes } from "./pages/nodes";
import { People } from "./pages/people";
import { Plugins } from "./pages/plugins";
import { Schedules } from "./pages/schedules";
import { Security } from "./pages/security";
import { Settings } from "./pages/settings";
import { Setup } from "./pages/setup";
import { Skills } from "./pages/skills";
import { Today } from "./pages/today";
import { Usage } from "./pages/usage";
import { guardPresses } from "./presses";
import { Action, Problem, Select, type Toast } from "./ui";

type Me = NonNullable<typeof me>;
/** A page with `has` is shown only to those who have anything there. */
type Destination = [id: IconName, label: string, page: FunctionComponent<{ path: string[] }>, has?: (me: Me) => boolean];

const chat: Destination = ["chat", "Chat", Chat];
const everyday: Destination[] = [
  ["today", "Today", Today],
  chat,
  ["lists", "Lists", Lists, (me) => me.lists],
  ["schedules", "Schedules", Schedules, (me) => me.schedules],
  ["memory", "Memory", Memory, (me) => me.memory],
  ["files", "Files", Files],
  ["changes", "Changes", Changes],
  ["connections", "Connections", Connections, (me) => me.connections],
];
const forOwners: [title: string, pages: Destination[]][] = [
  [
    "Household",
    [
      ["people", "People", People],
      ["channels", "Channels", Channels],
      ["activity", "Activity", Activity],
      ["usage", "Usage", Usage],
    ],
  ],
  [
    "System",
    [
      ["skills", "Skills", Skills],
      ["plugins", "Plugins and MCP", Plugins],
      ["nodes", "Nodes", Nodes],
      ["security", "Security", Security],
      ["backups", "Backups", Backups],
      ["logs", "Logs", Logs],
      ["settings", "Settings", Settings],
      ["setup", "Set-up", Setup],
    ],
  ],
];

const menuOf = (me: Me): typeof forOwners => [["", everyday.filter(([, , , has]) => has?.(me) ?? true)], ...(isOwner() ? forOwners : [])];

function currentPath() {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return [];
  }
}

function Theme() {
  const [theme, setTheme] = useState(localStorage.getItem("chela.theme") ?? "system");
  useLayoutEffect(() => {
    localStorage.setItem("chela.theme", theme);
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  return (
    <Select
      label="Theme"
      value={theme}
      options={[
        ["system", "Auto"],
        ["light", "Light"],
        ["dark", "Dark"],
      ]}
      onPick={setTheme}
    />
  );
}

function Toasts() {
  const [toast, setToast] = useState<Toast>();
  useEffect(() => {
    const show = (event: Event) => setToast((event as CustomEvent<Toast>).detail);
    // A long text stays for as long as it takes to read.
    const timer = toast && !toast.failed ? setTimeout(() => setToast(undefined), Math.max(4000, toast.text.length * 70)) : undefined;
    // A failure stays until it is dismissed, or its page is left.
    const leave = () => toast?.failed && setToast(undefined);
    addEventListener("toast", show);
    addEventListener("hashchange", leave);
    return () => {
      removeEventListener("hashchange", leave);
      removeEventListener("toast", show);
      clearTimeout(timer);
    };
  }, [toast]);
  return (
    <div role="status">
      {toast && (
        <div class={toast.failed ? "toast failed" : "toast"}>
          <span>{toast.text}</span>
          <Action icon="close" run={() => setToast(undefined)}>
            Dismiss
          </Action>
        </div>
      )}
    </div>
  );
}

const Brand = () => (
  <span class="brand">
    <img src="dashboard/icon.svg" alt="" />
    Chela
  </span>
);

const SignIn = () => (
  <main class="sign-in">
    <h1>
      <Brand />
    </h1>
    <p>
      Send <code>/dashboard</code> in your direct chat with Chela, and open the link. Or run <code>chela dashboard</code> where Chela runs.
    </p>
    <Problem text={link.reason} />
    <Form id="sign-in" submit="Sign in" run={(value) => signIn(value("token"))}>
      <Field label="Or paste an owner's token" name="token" type="password" wide />
    </Form>
  </main>
);

function Guarded({ page: Shown, path }: { page: Destination[2]; path: string[] }) {
  const [error] = useErrorBoundary();
  return error ? <Problem text={`This page broke: ${messageOf(error)}. Reload it, and report this if it stays.`} /> : <Shown path={path} />;
}

const Offline = () =>
  link.state === "offline" && (
    <p class="offline" role="status">
      Reconnecting to the gateway… {link.reason}
    </p>
  );

function Shell({ me }: { me: Me }) {
  const groups = menuOf(me);
  const [menu, setMenu] = useState(false);
  const approvals = useApprovals().data?.length ?? 0;
  const [name, ...path] = currentPath();
  const [id, title, page] = groups.flatMap(([, pages]) => pages).find((entry) => entry[0] === name) ?? chat;
  useEffect(() => {
    document.title = `${approvals ? `(${approvals}) ` : ""}${title} · Chela`;
  }, [title, approvals]);
  return (
    <div class="shell">
      <header class="top">
        <Brand />
        <button type="button" class="quiet" aria-label="Menu" aria-expanded={menu} onClick={() => setMenu(!menu)}>
          <Icon name={menu ? "close" : "menu"} />
        </button>
      </header>
      <nav class={menu ? "menu open" : "menu"} aria-label="Pages">
        {groups.map(([heading, group]) => (
          <div key={heading}>
            {heading && <small class="dim">{heading}</small>}
            {group.map(([to, label]) => (
              <a key={to} href={route(to)} aria-current={to === id && "page"} onClick={() => setMenu(false)}>
                <Icon name={to} />
                {label}
                {to === "today" && approvals > 0 && <span class="badge bad">{approvals} waiting</span>}
              </a>
            ))}
          </div>
        ))}
        <footer>
          {me.name && <small class="dim gist">Signed in as {me.name}</small>}
          <Theme />
          <Action run={signOut} after={forgetDrafts}>
            Sign out
          </Action>
        </footer>
      </nav>
      <main>
        <Offline />
        <div class="view" key={id} tabIndex={id === "chat" ? undefined : 0}>
          <Guarded page={page} path={path} />
        </div>
        <Toasts />
      </main>
    </div>
  );
}

function App() {
  const redraw = useRedraw();
  useLayoutEffect(() => {
    on("link", () => {
      if (me) keepDraftsOf(`${me.role} ${me.user}`);
      redraw();
    });
    addEventListener("hashchange", () => redraw());
    start();
  }, []);
  if (link.state === "signed-out") return <SignIn />;
  // Nothing that one person or role was shown stays for the next.
  return me ? (
    <Shell key={`${me.user} ${me.role}`} me={me} />
  ) : (
    <main>
      <Offline />
      <p class="empty loading">Loading…</p>
    </main>
  );
}

guardPresses();
render(<App />, document.body);
