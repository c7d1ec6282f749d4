import { useState } from "preact/hooks";
import type { Result, Schema } from "../api";
import { route } from "../format";
import { useQuery } from "../hooks";
import { Card, Empty, Loaded, Page, Problem, Search } from "../ui";
import { Unsaved, useEdits } from "./settings-edits";
import { Input, idOf, type Setting, settingsOf, words } from "./settings-fields";
import { FileEditor } from "./settings-file";

const groupOf = (setting: Setting) => setting.path.slice(0, -1).map(words).join(" › ") || "General";
const sectionOf = ({ path }: Setting) => (path.length > 1 ? (path[0] ?? "") : "general");

function Forms({ schema, config, current, search }: { schema: Schema; config: Result<"config.get">; current: string; search: string }) {
  const edits = useEdits();
  const all = settingsOf(schema, config.config);
  const shown = all.filter((setting) =>
    search ? idOf(setting).toLowerCase().replaceAll(".", "").includes(search) : sectionOf(setting) === current,
  );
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
        {current === "file" && !search ? <FileEditor config={config} /> : !shown.length && <Empty text="No setting matches." />}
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
                  <Input setting={setting} edit={edits.all[idOf(setting)]?.text} onEdit={(text) => edits.edit(setting, text)} />
                </div>
              ))}
          </Card>
        ))}
        <Unsaved edits={edits} config={config.config} settings={all} />
      </div>
    </div>
  );
}

export function Settings({ path: [section] }: { path: string[] }) {
  const [typed, setTyped] = useState("");
  const schema = useQuery("config.schema", {}, "once");
  const config = useQuery("config.get", {});
  const search = typed.toLowerCase().replace(/[\s.]/g, "");
  const issues = config.data?.issues.map(({ message }) => message) ?? [];
  return (
    <Page
      title="Settings"
      intro="A change is checked before it is saved, and most apply at once."
      tools={<Search label="Search settings" value={typed} onType={setTyped} />}
    >
      {issues.length > 0 && <Problem text={["The file has a fault, so the last good settings stay in force.", ...issues].join("\n")} />}
      {issues.length > 0 && section !== "file" && <a href={route("settings", "file")}>Mend the file</a>}
      <Loaded query={config}>
        {(loaded) => (
          <Loaded query={schema}>
            {(report) => <Forms schema={report.schema as Schema} config={loaded} current={section || "agents"} search={search} />}
          </Loaded>
        )}
      </Loaded>
    </Page>
  );
}
