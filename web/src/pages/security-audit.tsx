import { useState } from "preact/hooks";
import { capital, route, sessionName, when } from "../format";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Card, List, Loaded, Row } from "../ui";

/** The kinds whose own words do not make a sentence. */
const titles: Record<string, string> = {
  "config.changed": "Settings changed",
  "settings.changed": "Set-up by chat",
  "tool.call": "Tool used",
  "dashboard.link": "Sign-in link made",
  "budget.set": "Cap changed",
  "recall.install": "Search model installed",
  "voice.install": "Speech model installed",
};
const people: Record<string, string> = { host: "someone on the host", "api:owner": "the owner" };

async function verify() {
  const { records, problem } = await call("audit.verify", {});
  if (problem) throw new Error(problem);
  return `The chain of ${records} records is whole.`;
}

export function Audit() {
  const [limit, setLimit] = useState(15);
  return (
    <Card title="Audit log" tools={<Action run={verify}>Verify</Action>}>
      <Loaded query={useQuery("audit.list", { limit }, ["exec.approval.resolved"])}>
        {(records) => (
          <>
            <List of={records.toSorted((a, b) => b.seq - a.seq)} empty="Nothing has been recorded.">
              {({ seq, kind, who, time, what, why, session, erased }) => (
                <Row
                  key={seq}
                  title={
                    <>
                      {titles[kind] ?? capital(kind.replaceAll(".", " "))}{" "}
                      <small class="dim">
                        by {people[who] ?? who} · {when(time)}
                      </small>
                    </>
                  }
                  detail={
                    <>
                      <p>{erased ? "Its details were erased with their conversation." : what}</p>
                      {why && <p>{capital(why)}</p>}
                      {session && !erased && <a href={route("chat", session)}>{sessionName(session)}</a>}
                    </>
                  }
                />
              )}
            </List>
            <div class="tools foot">{records.length === limit && <Action run={() => setLimit(limit + 100)}>Show more</Action>}</div>
          </>
        )}
      </Loaded>
    </Card>
  );
}
