import { useState } from "preact/hooks";
import type { Result } from "../api";
import { capital, when } from "../format";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page } from "../ui";

const pageSize = 40;
const lineKinds: Record<string, string> = { "+": "added", "-": "removed", "@": "dim" };

function Diffs({ id }: { id: number }) {
  return (
    <Loaded query={useQuery("changes.diff", { id }, "once")}>
      {(files) =>
        files.length ? (
          files.map(({ name, lines, note }) => (
            <figure key={name} class="diff">
              <figcaption>{name}</figcaption>
              {lines.length > 0 && (
                <pre>
                  {lines.map((line, i) => (
                    <span key={i} class={lineKinds[line.charAt(0)]}>
                      {line.startsWith("@@") ? `Line ${/\+(\d+)/.exec(line)?.[1]}` : line}
                    </span>
                  ))}
                </pre>
              )}
              {note && <p class="dim">{note}</p>}
            </figure>
          ))
        ) : (
          <p class="dim">It changed the text of no file.</p>
        )
      }
    </Loaded>
  );
}

function Change({ turn: { id, atMs, title, changes, undoneBy } }: { turn: Result<"changes.list">["turns"][number] }) {
  const [open, setOpen] = useState(false);
  const [left, setLeft] = useState<string[]>([]);
  async function takeBack() {
    const report = await call("changes.undo", { id: undoneBy ?? id });
    setLeft(report.left);
    return report.restored.length ? `${report.redone ? "Done again" : "Undone"}: ${report.restored.join(", ")}.` : "Nothing was restored.";
  }
  return (
    <li class="row">
      <div>
        <div class="title">
          {capital(changes.join(", "))} {undoneBy && <Badge text="undone" />}
        </div>
        <div class="dim">
          {when(atMs)} · {title}
        </div>
        {left.length > 0 && <div class="bad">Not taken back: {left.join("; ")}</div>}
      </div>
      <div class="tools">
        <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          What changed
        </button>
        <Action run={takeBack}>{undoneBy ? "Redo" : "Undo"}</Action>
      </div>
      {open && (
        <div class="below">
          <Diffs id={id} />
        </div>
      )}
    </li>
  );
}

export function Changes() {
  const [limit, setLimit] = useState(pageSize);
  const list = useQuery("changes.list", { limit });
  return (
    <Page title="Changes" intro="What Chela has changed for you. An undo leaves alone whatever has been changed since.">
      <Card title="Newest first">
        <Loaded query={list}>
          {({ turns }) => (
            <>
              <List of={turns.filter(({ undoes }) => !undoes)} empty="Nothing has been changed of late.">
                {(turn) => <Change key={turn.id} turn={turn} />}
              </List>
              <div class="tools foot">{turns.length === limit && <Action run={() => setLimit(limit + pageSize)}>Show more</Action>}</div>
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
