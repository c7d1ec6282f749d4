import { useEffect, useState } from "preact/hooks";
import type { Json } from "../api";
import { when } from "../format";
import { call, link, on } from "../gateway";
import { coalesce, messageOf } from "../hooks";
import { Action, Card, Empty, Page, Problem, Search, Select } from "../ui";

type Line = { id: number; time: string; level: string; message: string; fields: string };

const kept = 1000;
const levels = ["DEBUG", "INFO", "WARN", "ERROR"];
let lastId = 0;

function parse(text: string): Line {
  try {
    const { time, level, msg, ...rest }: Record<string, Json> = JSON.parse(text);
    const fields = Object.entries(rest).map(([key, value]) => `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`);
    return { id: ++lastId, time: when(String(time), true), level: String(level), message: String(msg), fields: fields.join(" ") };
  } catch {
    return { id: ++lastId, time: "", level: "INFO", message: text, fields: "" };
  }
}

/** Returns the log, newest first. It is read only while the page can be seen. */
function useLog(paused: boolean) {
  const [log, setLog] = useState<{ lines?: Line[]; error?: string }>({});
  useEffect(() => {
    if (paused) return;
    let cursor: number | undefined;
    let lines: Line[] = [];
    const read = coalesce(async () => {
      if (document.hidden || link.state !== "online") return;
      try {
        const page = await call("logs.tail", { cursor, limit: 500 });
        if (page.cursor === cursor) return;
        cursor = page.cursor;
        lines = [...page.lines.map(parse).reverse(), ...lines].slice(0, kept);
        setLog({ lines });
      } catch (error) {
        setLog({ lines, error: messageOf(error) });
      }
    });
    read();
    const timer = setInterval(read, 2000);
    const stop = on("connected", read);
    return () => {
      clearInterval(timer);
      stop();
    };
  }, [paused]);
  return log;
}

export function Logs() {
  const [paused, setPaused] = useState(false);
  const [least, setLeast] = useState("DEBUG");
  const [typed, setTyped] = useState("");
  const { lines, error } = useLog(paused);
  const shown = lines?.filter(
    (line) =>
      levels.indexOf(line.level) >= levels.indexOf(least) && `${line.message} ${line.fields}`.toLowerCase().includes(typed.toLowerCase()),
  );
  return (
    <Page
      title="Logs"
      intro="The gateway's log as it grows, without secrets."
      tools={
        <>
          <Search label="Filter the log" value={typed} onType={setTyped} />
          <Select
            label="Level"
            value={least}
            options={[
              ["DEBUG", "All levels"],
              ["WARN", "Warnings and errors"],
              ["ERROR", "Errors"],
            ]}
            onPick={setLeast}
          />
        </>
      }
    >
      <Card title="Newest first" tools={<Action run={() => setPaused(!paused)}>{paused ? "Follow" : "Pause"}</Action>}>
        <Problem text={error} />
        {shown?.length === 0 && <Empty text="No line matches." />}
        <div class={lines || error ? "log" : "log loading"}>
          {shown?.map((line) => (
            <p key={line.id}>
              <span class="dim">{line.time}</span>{" "}
              <b class={line.level === "ERROR" || line.level === "WARN" ? "bad" : "dim"}>{line.level}</b> {line.message}{" "}
              <span class="dim">{line.fields}</span>
            </p>
          ))}
        </div>
      </Card>
    </Page>
  );
}
