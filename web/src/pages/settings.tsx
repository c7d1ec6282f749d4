import { useState } from "preact/hooks";
import type { Result, Schema } from "../api";
import { type Change, patchConfig, savedNotice } from "../config";
import { route } from "../format";
import { Form } from "../forms";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Card, Empty, Loaded, Page, Problem, Search } from "../ui";
import { Input, parsed, type Setting, settingsOf, words } from "./settings-fields";

type Config = Result<"config.get">;

function FileEditor({ config, reload }: { config: Config; reload(): void }) {
  // An edit keeps the hash that it began with, so that it cannot undo another's change.
  const [edit, setEdit] = useState<{ raw: string; baseHash: string }>();
  async function save() {
    if (!edit) return "Nothing has changed.";
    const { needsRestart } = await call("config.set", edit);
    setEdit(undefined);
    reload();
    return savedNotice(needsRestart);
  }
  return (
    <Card title="chela.json">
      <Form id="config-file" submit="Save" run={save}>
        <textarea
          class="source wide"
          rows={20}
          spellcheck={false}
          aria-label="chela.json"
          value={edit?.raw ?? config.raw}
          onInput={(event) => setEdit({ raw: event.currentTarget.value, baseHash: edit?.baseHash ?? config.hash })}
        />
        <p class="dim wide">Secrets are masked. One that you leave masked keeps its value.</p>
      </Form>
    </Card>
  );
}

function Forms({
  schema,
  config,
  section,
  search,
  reload,
}: {
  schema: Schema;
  config: Config;
  section?: string;
  search: string;
  reload(): void;
}) {
  const [edits, setEdits] = useState<Record<string, string>>({});
  const all = settingsOf(schema, config.config);
  const idOf = (setting: Setting) => setting.path.join(".");
  const groupOf = (setting: Setting) => setting.path.slice(0, -1).map(words).join(" › ") || "General";
  const sectionOf = ({ path }: Setting) => (path.length > 1 ? (path[0] ?? "") : "general");
  const current = section || "agents";
  const shown = all.filter((setting) =>
    search ? idOf(setting).toLowerCase().replaceAll(".", "").includes(search) : sectionOf(setting) === current,
  );
  const edited = all.filter((setting) => idOf(setting) in edits);
  const save = () => patchConfig(edited.map((setting): Change => [setting.path, parsed(setting.schema, edits[idOf(setting)] ?? "")]));
  const forget = () => {
    setEdits({});
    reload();
  };
  return (
    <div class="split">
      <nav class="side" aria-label="Sections">
        {[...[...new Set(all.map(sectionOf))].sort(), "file"].map((name) => (
          <a key={name} href={route("settings", name)} aria-current={!search && name === current}>
            {name === "file" ? "Edit the file" : words(name)}
          </a>
        ))}
      </nav>
      <div class="stack">
        {current === "file" && !search ? (
          <FileEditor config={config} reload={reload} />
        ) : (
          !shown.length && <Empty text="No setting matches." />
        )}
        {[...new Set(shown.map(groupOf))].map((group) => (
          <Card key={group} title={group}>
            {shown
              .filter((setting) => groupOf(setting) === group)
              .map((setting) => (
                <div class="setting" key={idOf(setting)}>
                  <label for={idOf(setting)}>
                    {words(setting.path.at(-1) ?? "")}{" "}
                    <small class="dim gist" title={idOf(setting)}>
                      {idOf(setting)}
                    </small>
                  </label>
                  <Input setting={setting} edit={edits[idOf(setting)]} onEdit={(text) => setEdits({ ...edits, [idOf(setting)]: text })} />
                </div>
              ))}
          </Card>
        ))}
        {edited.length > 0 && (
          <div class="card tools unsaved">
            <span class="spacer">{edited.length === 1 ? "1 change" : `${edited.length} changes`}</span>
            <Action run={forget}>Discard</Action>
            <Action primary run={save} after={forget}>
              Save changes
            </Action>
          </div>
        )}
      </div>
    </div>
  );
}

export function Settings({ path: [section] }: { path: string[] }) {
  const [typed, setTyped] = useState("");
  const schema = useQuery("config.schema", {}, "once");
  const config = useQuery("config.get", {});
  const search = typed.toLowerCase().replace(/[\s.]/g, "");
  return (
    <Page
      title="Settings"
      intro="A change is checked before it is saved, and most apply at once."
      tools={<Search label="Search settings" value={typed} onType={setTyped} />}
    >
      {config.data?.issues.map(({ message }) => (
        <Problem key={message} text={message} />
      ))}
      <Loaded query={config}>
        {(loaded) => (
          <Loaded query={schema}>
            {(report) => (
              <Forms schema={report.schema as Schema} config={loaded} section={section} search={search} reload={config.reload} />
            )}
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}
