import { type FunctionComponent, render } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { Chat } from "./chat/chat";
import { forgetDrafts } from "./drafts";
import { route } from "./format";
import { Field, Form } from "./forms";
import { link, on, signIn, signOut, start } from "./gateway";
import { messageOf, useApprovals, useRedraw } from "./hooks";
import { Icon, type IconName } from "./icons";
import { Activity } from "./pages/activity";
import { Backups } from "./pages/backups";
import { Channels } from "./pages/channels";
import { Files } from "./pages/files";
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
import { Usage } from "./pages/usage";
import { guardPresses } from "./presses";
import { Action, Problem, Select, type Toast } from "./ui";

type Destination = [id: IconName, label: string, page: FunctionComponent<{ path: string[] }>];

const chat: Destination = ["chat", "Chat", Chat];
const groups: Destination[][] = [
  [chat, ["activity", "Activity", Activity], ["usage", "Usage", Usage]],
  [
    ["schedules", "Schedules", Schedules],
    ["memory", "Memory", Memory],
    ["files", "Files", Files],
    ["skills", "Skills", Skills],
    ["plugins", "Plugins and MCP", Plugins],
  ],
  [
    ["channels", "Channels", Channels],
    ["people", "People and devices", People],
    ["nodes", "Nodes", Nodes],
    ["security", "Security", Security],
  ],
  [
    ["backups", "Backups", Backups],
    ["logs", "Logs", Logs],
    ["settings", "Settings", Settings],
    ["setup", "Set-up", Setup],
  ],
];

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
    addEventListener("toast", show);
    return () => {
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
      Run <code>chela dashboard</code> where Chela runs. It opens this page, signed in.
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

function Shell() {
  const [menu, setMenu] = useState(false);
  const approvals = useApprovals().data?.length ?? 0;
  const [name, ...path] = currentPath();
  const [id, title, page] = groups.flat().find((entry) => entry[0] === name) ?? chat;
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
        {groups.map((group) => (
          <div key={group}>
            {group.map(([to, label]) => (
              <a key={to} href={route(to)} aria-current={to === id && "page"} onClick={() => setMenu(false)}>
                <Icon name={to} />
                {label}
                {to === "security" && approvals > 0 && <span class="badge bad">{approvals} waiting</span>}
              </a>
            ))}
          </div>
        ))}
        <footer>
          <Theme />
          <Action run={signOut} after={forgetDrafts}>
            Sign out
          </Action>
        </footer>
      </nav>
      <main>
        {link.state === "offline" && (
          <p class="offline" role="status">
            Reconnecting to the gateway… {link.reason}
          </p>
        )}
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
    on("link", () => redraw());
    addEventListener("hashchange", () => redraw());
    start();
  }, []);
  return link.state === "signed-out" ? <SignIn /> : <Shell />;
}

guardPresses();
render(<App />, document.body);
