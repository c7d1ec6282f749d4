import { useState } from "preact/hooks";
import type { Json, Result } from "../api";
import { when } from "../format";
import { call } from "../gateway";
import { useQuery, useSettled } from "../hooks";
import { Action, Card, Empty, Loaded, Page, Search, Select } from "../ui";

function parse(text: string) {
  try {
    const { time, level, msg, ...rest }: Record<string, Json> = JSON.parse(text);
    const fields = Object.entries(rest).map(([key, value]) => `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`);
    return { time: when(String(time), true), level: String(level), message: String(msg), fields: fields.join(" ") };
  } catch {
    return { time: "", level: "INFO", message: text, fields: "" };
  }
}

function Lines({ text, level }: { text: string; level: string }) {
  // The lines stand still once they are paused, or earlier ones have been added below.
  const [held, setHeld] = useState<Result<"logs.search">>();
  const live = useQuery("logs.search", held ? null : { text, level });
  const shown = held ?? live.data;
  async function showEarlier({ lines, earlier: before }: Result<"logs.search">) {
    const more = await call("logs.search", { text, level, before });
    setHeld({ ...more, lines: [...lines, ...more.lines] });
  }
  return (
    <Card title="Newest first" tools={<Action run={() => setHeld(held ? undefined : shown)}>{held ? "Follow" : "Pause"}</Action>}>
      <Loaded query={{ ...live, data: shown }}>
        {(found) =>
          found.lines.length ? (
            <>
              <div class="log">
                {found.lines.map(parse).map((line, i) => (
                  <p key={found.lines[i]}>
                    <span class="dim">{line.time}</span>{" "}
                    <b class={line.level === "ERROR" || line.level === "WARN" ? "bad" : "dim"}>{line.level}</b> {line.message}{" "}
                    <span class="dim">{line.fields}</span>
                  </p>
                ))}
              </div>
              <div class="tools foot">{!!found.earlier && <Action run={() => showEarlier(found)}>Show earlier lines</Action>}</div>
            </>
          ) : (
            <Empty text="No line of the whole log matches." />
          )
        }
      </Loaded>
    </Card>
  );
}

export function Logs() {
  const [level, setLevel] = useState("debug");
  const [typed, setTyped] = useState("");
  const text = useSettled(typed);
  return (
    <Page
      title="Logs"
      intro="The gateway's log as it grows, without secrets."
      tools={
        <>
          <Search label="Search the log" value={typed} onType={setTyped} />
          <Select
            label="Level"
            value={level}
            options={[
              ["debug", "All levels"],
              ["warn", "Warnings and errors"],
              ["error", "Errors"],
            ]}
            onPick={setLevel}
          />
        </>
      }
    >
      <Lines key={`${level} ${text}`} text={text} level={level} />
    </Page>
  );
}
