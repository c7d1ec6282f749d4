import { useEffect, useState } from "preact/hooks";
import { readDraft, useDraft } from "../drafts";
import { route } from "../format";
import { call } from "../gateway";
import { useQuery, useSettled } from "../hooks";
import { marks, merge } from "../merge";
import { Action, Card, List, Loaded, Page, Problem, Row, Search } from "../ui";
import { useAgent } from "./agent";

const lasting = "MEMORY.md";

/** An edit keeps the text that it began from, by which a change from elsewhere is noticed and joined. */
type Edit = { base: string; text: string };

/** A text box has no other line ends, so the others are none of the person's changes. */
const typed = (text: string) => text.replace(/\r\n?/g, "\n");

function Editor({ agent, path, stored }: { agent: string; path: string; stored: string }) {
  const key = `note.${agent}.${path}`;
  const [edit, setEdit] = useDraft<Edit>(key);
  // What has been saved is shown until the note has been read again.
  const [saved, setSaved] = useState<Edit>();
  useEffect(() => setSaved(undefined), [stored]);
  const current = saved?.base === stored ? saved.text : stored;
  const [text, outdated] = [edit?.text ?? typed(current), edit !== undefined && edit.base !== current];

  async function save() {
    if (!edit) return;
    if (outdated) throw new Error("The note has changed meanwhile. Load the new text first, which keeps your edit.");
    if (edit.text.includes(marks.theirs)) throw new Error("Two versions are still marked. Keep what you want, and delete the marks.");
    await call("memory.set", { agent, path, ...edit });
    const now = readDraft<Edit>(key);
    setSaved({ base: stored, text: edit.text });
    setEdit(now && now.text !== edit.text ? { base: edit.text, text: now.text } : undefined);
    return "Saved.";
  }

  function load() {
    const joined = merge(typed(edit?.base ?? ""), text, typed(current));
    setEdit({ base: current, text: joined.text });
    return joined.conflicts
      ? "Some lines were changed on both sides, so both versions are shown between marks. Keep what you want, and save."
      : "Your edit is now in the new text. Look it over, and save.";
  }

  function type(text: string) {
    setEdit(text === typed(current) ? undefined : { base: edit?.base ?? current, text });
  }

  return (
    <div class="form">
      <Problem text={outdated ? "This note has changed since you began to edit it." : undefined} />
      <textarea
        class="source"
        aria-label={path}
        rows={14}
        placeholder="- I prefer short answers."
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
      />
      <div class="tools">
        {outdated && (
          <Action primary run={load}>
            Load the new text and keep my edit
          </Action>
        )}
        <Action key="save" primary={!outdated} run={save}>
          Save
        </Action>
        {edit && (
          <Action ask="Drop your edit?" run={() => setEdit(undefined)}>
            Discard
          </Action>
        )}
        {edit && <span class="dim">Not saved yet</span>}
      </div>
    </div>
  );
}

function Note({ agent, path, uri }: { agent: string; path: string; uri?: string }) {
  const note = useQuery("resources.read", uri ? { agentId: agent, uri } : null);
  // A note that is saved for the first time gets its address, and must stay in the page meanwhile.
  const [fresh] = useState(!uri);
  const query = uri && (note.data || !fresh) ? note : { ...note, data: { mimeType: "", text: "" } };
  return <Loaded query={query}>{({ text }) => <Editor agent={agent} path={path} stored={text} />}</Loaded>;
}

function Shelf({ agent, path, query }: { agent: string; path: string; query: string }) {
  const resources = useQuery("resources.list", { agentId: agent });
  const found = useQuery("memory.search", query ? { agent, query } : null, "once");
  const notes = resources.data?.filter(({ uri }) => uri.startsWith("chela://memory/")) ?? [];
  const names = [
    ...new Set([
      lasting,
      ...notes
        .map(({ name }) => name)
        .sort()
        .reverse(),
    ]),
  ];
  return (
    <>
      {query && (
        <Card title="Matches">
          <Problem text={found.data?.degraded} />
          <Loaded query={found}>
            {({ hits }) => (
              <List of={hits} empty="Nothing in memory matches.">
                {(hit) => (
                  <Row
                    key={hit.path + hit.startLine}
                    title={names.includes(hit.path) ? <a href={route("memory", hit.path)}>{hit.path}</a> : hit.path}
                    detail={<span class="plain">{hit.text}</span>}
                  />
                )}
              </List>
            )}
          </Loaded>
        </Card>
      )}
      <div class="split">
        <nav class="side" aria-label="Notes">
          {names.map((name) => (
            <a key={name} href={route("memory", name)} aria-current={name === path}>
              {name.replace(/^memory\//, "")}
            </a>
          ))}
        </nav>
        <Card title={path}>
          <Loaded query={resources}>
            {() => <Note key={path} agent={agent} path={path} uri={notes.find(({ name }) => name === path)?.uri} />}
          </Loaded>
        </Card>
      </div>
    </>
  );
}

export function Memory({ path: [path] }: { path: string[] }) {
  const [agent, picker] = useAgent();
  const [typed, setTyped] = useState("");
  return (
    <Page
      title="Memory"
      intro="What the agent remembers, in Markdown notes that you may edit."
      tools={
        <>
          {picker}
          <Search label="Search memory" value={typed} onType={setTyped} />
        </>
      }
    >
      <Shelf key={`${agent}/${path}`} agent={agent} path={path || lasting} query={useSettled(typed.trim())} />
    </Page>
  );
}
