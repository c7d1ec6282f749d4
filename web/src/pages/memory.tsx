import { useState } from "preact/hooks";
import { route } from "../format";
import { Field, Form, type Value } from "../forms";
import { call } from "../gateway";
import { useQuery, useSettled } from "../hooks";
import { Card, List, Loaded, Page, Problem, Row, Search } from "../ui";
import { useAgent } from "./agent";

const lasting = "MEMORY.md";

function Editor({ agent, path, stored }: { agent: string; path: string; stored: string }) {
  const [base, setBase] = useState(stored);
  async function save(value: Value) {
    await call("memory.set", { agent, path, base, text: value("text") });
    setBase(value("text"));
    return "Saved.";
  }
  return (
    <Form id={`note.${agent}.${path}`} submit="Save" initial={{ text: base }} run={save}>
      <Field label={path} name="text" lines={12} hint="- I prefer short answers." optional wide />
    </Form>
  );
}

function Note({ agent, path, uri }: { agent: string; path: string; uri?: string }) {
  const note = useQuery("resources.read", uri ? { agentId: agent, uri } : null);
  return uri ? (
    <Loaded query={note}>{({ text }) => <Editor agent={agent} path={path} stored={text} />}</Loaded>
  ) : (
    <Editor agent={agent} path={path} stored="" />
  );
}

function Shelf({ agent, path, query }: { agent: string; path: string; query: string }) {
  const resources = useQuery("resources.list", { agentId: agent });
  const found = useQuery("memory.search", query ? { agent, query } : null);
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
