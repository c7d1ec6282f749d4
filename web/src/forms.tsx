// Forms. What is typed into one is a draft until it has been accepted.
import { type ComponentChildren as Children, createContext } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import { readDraft, useDraft, writeDraft } from "./drafts";
import { randomId } from "./format";
import { messageOf, reloadQueries } from "./hooks";
import { Action, type Option, Problem, Said, Select } from "./ui";

type Values = Record<string, string>;
/** Returns what a field of the form holds now. */
export type Value = (name: string) => string;

/** The ids of the forms that are being submitted. A page may be left and opened again meanwhile. */
const submitting = new Set<string>();

const Fields = createContext({ value: (_name: string): string => "", set(_name: string, _text: string, _secret?: boolean) {} });

/**
 * A form is submitted once for each change, and keeps what was typed until run succeeds. The id names its
 * draft. Run gets values without spaces around them, and may return a sentence for the user.
 */
export function Form(props: {
  id: string;
  submit: string;
  initial?: Values;
  run: (value: Value) => unknown;
  /** Cancel adds a button that drops the draft. */
  cancel?: () => void;
  children: Children | ((value: Value) => Children);
}) {
  const [openKey, secretKey] = [`form.${props.id}`, `secrets.${props.id}`];
  const [typed, setTyped] = useDraft<Values>(openKey);
  const [secrets, setSecrets] = useDraft<Values>(secretKey, true);
  const [state, setState] = useState<{ busy?: boolean; error?: string; said?: string }>({});
  /** It is closed while run runs, and after a success until the next change. */
  const open = useRef(true);
  const value: Value = (name) => secrets?.[name] ?? typed?.[name] ?? props.initial?.[name] ?? "";

  /** A change in a control that is no Field counts too. */
  const reopen = () => {
    open.current = !state.busy;
  };

  function set(name: string, text: string, secret = false) {
    const values = { ...readDraft<Values>(secret ? secretKey : openKey), [name]: text };
    if (text === (props.initial?.[name] ?? "")) delete values[name];
    (secret ? setSecrets : setTyped)(Object.keys(values).length ? values : undefined);
  }

  async function submit(form: HTMLFormElement) {
    if (!open.current || submitting.has(props.id)) return;
    open.current = false;
    submitting.add(props.id);
    // A field that is not shown now keeps its draft, and is not sent.
    const shown = new FormData(form);
    setState({ busy: true });
    try {
      const said = await props.run((name) => (shown.has(name) ? value(name).trim() : ""));
      // What has been typed meanwhile is a new draft.
      open.current = JSON.stringify([readDraft(openKey), readDraft(secretKey)]) !== JSON.stringify([typed, secrets]);
      if (!open.current) drop();
      setState({ said: typeof said === "string" ? said : undefined });
    } catch (error) {
      open.current = true;
      setState({ error: messageOf(error) });
    }
    submitting.delete(props.id);
    reloadQueries();
  }

  function drop() {
    writeDraft(secretKey, undefined);
    setTyped(undefined);
  }

  return (
    <form
      class="form"
      onInput={reopen}
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.currentTarget);
      }}
    >
      <Fields.Provider value={{ value, set }}>
        <div class="fields">{typeof props.children === "function" ? props.children(value) : props.children}</div>
      </Fields.Provider>
      <Problem text={state.error} />
      <div class="tools submit">
        <button type="submit" class="primary" aria-disabled={state.busy}>
          {props.submit}
        </button>
        {props.cancel && (
          <Action run={drop} after={props.cancel}>
            Cancel
          </Action>
        )}
        <output class="good">{state.busy ? "Working…" : <Said text={state.said ?? ""} />}</output>
      </div>
    </form>
  );
}

/** A field of a form. One with lines takes several. */
export function Field(props: {
  label: string;
  name: string;
  type?: "password" | "number" | "datetime-local" | "time" | "url";
  hint?: string;
  optional?: boolean;
  wide?: boolean;
  lines?: number;
}) {
  const { value, set } = useContext(Fields);
  const common = {
    name: props.name,
    placeholder: props.hint,
    value: value(props.name),
    required: !props.optional,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => set(props.name, currentTarget.value, props.type === "password"),
  };
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: it has one of two controls
    <label class={props.wide ? "field wide" : "field"}>
      {props.label}
      {props.lines ? (
        <textarea {...common} rows={props.lines} />
      ) : (
        <input {...common} type={props.type as "text"} step={props.type === "number" ? "any" : undefined} autocomplete="off" />
      )}
    </label>
  );
}

/** A field of a form that takes one of some options. The form's initial values name the first. */
export function Choice(props: { label: string; name: string; options: Option[] }) {
  const { value, set } = useContext(Fields);
  return <Select labelled {...props} value={value(props.name)} onPick={(picked) => set(props.name, picked)} />;
}

/**
 * A form of one field that takes entry after entry, as fast as they are typed. The field is free again at
 * once, the entries are sent in their order, and one that fails comes back into it.
 */
export function EntryForm(props: { id: string; label: string; hint?: string; submit: string; run: (text: string) => unknown }) {
  const key = `entry.${props.id}`;
  const [text = "", setText] = useDraft<string>(key);
  const [error, setError] = useState("");
  const line = useRef<Promise<unknown>>(Promise.resolve());
  function submit(event: Event) {
    event.preventDefault();
    const entry = readDraft<string>(key)?.trim();
    if (!entry) return;
    const onItsWay = `${key}.${randomId()}`;
    writeDraft(onItsWay, entry, true);
    setText(undefined);
    setError("");
    line.current = line.current.then(async () => {
      try {
        await props.run(entry);
      } catch (failure) {
        setText([entry, readDraft<string>(key)].filter(Boolean).join(", "));
        setError(messageOf(failure));
      }
      writeDraft(onItsWay, undefined);
      reloadQueries();
    });
  }
  return (
    <form class="form" onSubmit={submit}>
      <label class="field">
        {props.label}
        <input
          placeholder={props.hint}
          value={text}
          onInput={(event) => setText(event.currentTarget.value || undefined)}
          autocomplete="off"
          required
        />
      </label>
      <Problem text={error} />
      <div class="tools submit">
        <button type="submit" class="primary">
          {props.submit}
        </button>
      </div>
    </form>
  );
}
