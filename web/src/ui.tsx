// The parts that pages are made of.
import type { ComponentChildren as Children } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf, type Query, reloadQueries } from "./hooks";
import { Icon, type IconName } from "./icons";

/** A task may return a sentence for the user. */
type Task = () => unknown;

export type Toast = { text: string; failed: boolean };
export const toast = (text: string, failed = false) => dispatchEvent(new CustomEvent<Toast>("toast", { detail: { text, failed } }));

export function Page(props: { title: string; intro: string; tools?: Children; children: Children }) {
  return (
    <div class="page">
      <header>
        <div>
          <h1>{props.title}</h1>
          <p class="dim">
            <Said text={props.intro} />
          </p>
        </div>
        {props.tools && <div class="tools">{props.tools}</div>}
      </header>
      {props.children}
    </div>
  );
}

export function Card(props: { title: string; tools?: Children; children: Children }) {
  return (
    <section class="card">
      <header>
        <h2>{props.title}</h2>
        {props.tools && <div class="tools">{props.tools}</div>}
      </header>
      {props.children}
    </section>
  );
}

/** Shows a sentence of the gateway's, whose backticks mark commands. */
export const Said = ({ text }: { text: string }) => <>{text.split("`").map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</>;

export const Empty = ({ text }: { text: string }) => (
  <p class="empty">
    <Said text={text} />
  </p>
);

export const Problem = ({ text }: { text?: string }) =>
  text ? (
    <p class="problem" role="alert">
      <Said text={text} />
    </p>
  ) : null;

export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => Children }) {
  // What is shown stays after a failure, since someone may be working in it.
  return (
    <>
      <Problem text={query.error} />
      {query.data === undefined ? !query.error && <p class="empty loading">Loading…</p> : children(query.data)}
    </>
  );
}

export function List<T>({ of, empty, children }: { of: T[]; empty: string; children: (item: T) => Children }) {
  return of.length ? <ul class="rows">{of.map(children)}</ul> : <Empty text={empty} />;
}

export function Row(props: { title: Children; detail?: Children; problem?: string; children?: Children }) {
  return (
    <li class="row">
      <div>
        <div class="title">{props.title}</div>
        {props.detail && <div class="dim">{props.detail}</div>}
        {props.problem && (
          <div class="bad">
            <Said text={props.problem} />
          </div>
        )}
      </div>
      {props.children && <div class="tools">{props.children}</div>}
    </li>
  );
}

const good = ["ok", "ready", "running", "connected", "enforced", "on", "delivered"];
const bad = ["error", "failed", "refused", "stopped working", "not enforced", "revoked", "not delivered"];

export const Badge = ({ text }: { text: string }) => (
  <span class={`badge ${good.includes(text) ? "good" : bad.includes(text) ? "bad" : ""}`}>{text}</span>
);

/** A button that is busy while its task runs, and reports how that ended. The page's lists are then read again. */
export function Action(props: {
  run: Task;
  after?: () => void;
  ask?: string;
  primary?: boolean;
  disabled?: boolean;
  icon?: IconName;
  children: string;
}) {
  const [busy, setBusy] = useState(false);
  const running = useRef(false);
  async function press() {
    if (running.current || props.disabled || (props.ask && !confirm(props.ask))) return;
    running.current = true;
    setBusy(true);
    try {
      const said = await props.run();
      if (typeof said === "string") toast(said);
      props.after?.();
    } catch (error) {
      toast(messageOf(error), true);
    }
    running.current = false;
    setBusy(false);
    reloadQueries();
  }
  const label = props.icon && props.children;
  return (
    <button
      type="button"
      class={props.primary ? "primary" : props.icon ? "quiet" : ""}
      aria-disabled={busy || props.disabled}
      aria-label={label}
      title={label}
      onClick={press}
    >
      {props.icon ? <Icon name={props.icon} /> : props.children}
    </button>
  );
}

/** An option is a value, or a value and its label. */
export type Option = string | [string, string];

export function Select(props: {
  label: string;
  labelled?: boolean;
  name?: string;
  value: string;
  options: Option[];
  onPick: (value: string) => void;
}) {
  return (
    <label class={props.labelled ? "field" : "picker"}>
      <span class={props.labelled ? "" : "unseen"}>{props.label}</span>
      <select name={props.name} value={props.value} onChange={(event) => props.onPick(event.currentTarget.value)}>
        {props.options.map((option) => {
          const [value, label] = typeof option === "string" ? [option, option] : option;
          return (
            <option key={value} value={value}>
              {label}
            </option>
          );
        })}
      </select>
    </label>
  );
}

export const Search = (props: { label: string; value: string; onType: (text: string) => void }) => (
  <input
    type="search"
    aria-label={props.label}
    placeholder={props.label}
    value={props.value}
    onInput={(event) => props.onType(event.currentTarget.value)}
  />
);
