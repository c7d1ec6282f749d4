import { useState } from "preact/hooks";
import type { Cap, Spend } from "../api";
import { allTokens, cost, count, dollars, promptTokens } from "../format";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Card, Empty, List, Loaded, Page, Select } from "../ui";

type Measure = { of(spend: Spend): number; show(n: number): string };

const byCost: Measure = { of: (spend) => spend.dollars, show: dollars };
const byTokens: Measure = { of: (spend) => allTokens(spend.tokens), show: count };
const capNames: Record<string, string> = { day: "Spent today", month: "Spent this month", tokens: "Unpriced tokens today" };

function CapTile({ cap: { kind, limit, used } }: { cap: Cap }) {
  const show = kind === "tokens" ? count : dollars;
  const name = capNames[kind] ?? kind;
  function change() {
    const typed = prompt(`A new cap, until this ${kind === "month" ? "month" : "day"} ends`, String(limit));
    if (typed === null) return;
    if (!/^\d+(\.\d+)?$/.test(typed.trim())) throw new Error("A cap is a number, such as 20 or 7.5.");
    return call("budget.set", { kind, limit: Number(typed) });
  }
  return (
    <div class="card tile">
      <div class="tools">
        <span class="dim spacer">{name}</span>
        <Action icon="edit" run={change}>{`Change the cap: ${name}`}</Action>
      </div>
      <p>
        <b>{show(used)}</b> <span class="dim">{limit ? `of ${show(limit)}` : "with no cap"}</span>
      </p>
      <progress value={limit ? used : 0} max={limit || 1} aria-label={name} />
    </div>
  );
}

function Days({
  rows,
  since,
  days,
  measure,
  cap,
}: {
  rows: (Spend & { key: string })[];
  since: string;
  days: number;
  measure: Measure;
  cap?: number;
}) {
  const bars = Array.from({ length: days }, (_, i) => {
    const date = new Date(Date.parse(since) + i * 86_400_000);
    const row = rows.find(({ key }) => key === date.toISOString().slice(0, 10));
    return {
      day: date.toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" }),
      value: row ? measure.of(row) : 0,
    };
  });
  const most = Math.max(...bars.map((bar) => bar.value));
  // A cap far above the bars would flatten them.
  const line = cap && cap < most * 4 ? cap : 0;
  const top = Math.max(most, line) || 1;
  const labelled = bars.map((bar) => ({ ...bar, label: `${bar.day}: ${measure.show(bar.value)}` }));
  return (
    <figure class="chart">
      <small class="dim">{measure.show(top)}</small>
      <div
        class="bars"
        role="img"
        aria-label={
          labelled
            .filter((bar) => bar.value)
            .map((bar) => bar.label)
            .join(", ") || "Nothing"
        }
      >
        {labelled.map((bar) => (
          <div key={bar.day} title={bar.label} style={{ height: `${(100 * bar.value) / top}%` }} />
        ))}
        {line > 0 && (
          <small class="cap" style={{ bottom: `${(100 * line) / top}%` }}>
            Daily cap
          </small>
        )}
      </div>
      <figcaption class="dim">
        <small>{bars[0]?.day}</small>
        <small>{bars.at(-1)?.day}</small>
      </figcaption>
    </figure>
  );
}

const nameOf = ({ key, name }: { key: string; name?: string }) => name || (key.startsWith("cron:") ? "A removed job" : key) || "Not a job";

function Breakdown({ by, days, measure }: { by: string; days: number; measure: Measure }) {
  return (
    <Card title={`By ${by}`}>
      <Loaded query={useQuery("usage.cost", { by, days })}>
        {({ rows }) => (
          <List of={rows.toSorted((a, b) => measure.of(b) - measure.of(a)).slice(0, 12)} empty="Nothing yet.">
            {(row) => (
              <li class="share" key={row.key}>
                <div class="tools">
                  <span class="gist spacer">{nameOf(row)}</span>
                  <b>{measure === byCost ? cost(row) : count(allTokens(row.tokens))}</b>
                </div>
                <progress value={measure.of(row)} max={Math.max(...rows.map(measure.of)) || 1} aria-label={nameOf(row)} />
                <small class="dim">
                  {count(row.calls)} {row.calls === 1 ? "call" : "calls"} ·{" "}
                  {Math.round((100 * row.tokens.cacheRead) / (promptTokens(row.tokens) || 1))}% of input cached
                </small>
              </li>
            )}
          </List>
        )}
      </Loaded>
    </Card>
  );
}

export function Usage() {
  const [days, setDays] = useState(30);
  const [picked, setPicked] = useState("");
  const daily = useQuery("usage.cost", { by: "day", days });
  const unit = picked || (daily.data?.rows.some((row) => row.dollars) ? "Cost" : "Tokens");
  const measure = unit === "Cost" ? byCost : byTokens;
  return (
    <Page
      title="Usage"
      intro="What the models cost, against your budget."
      tools={
        <>
          <Select label="Measure" value={unit} options={["Cost", "Tokens"]} onPick={setPicked} />
          <Select
            label="Period"
            value={String(days)}
            options={["1", "7", "30", "90"].map((n) => [n, n === "1" ? "Today" : `Last ${n} days`])}
            onPick={(n) => setDays(Number(n))}
          />
        </>
      }
    >
      <Loaded query={daily}>
        {({ rows, since, caps }) => (
          <>
            <div class="grid">
              {caps.map((cap) => (
                <CapTile key={cap.kind} cap={cap} />
              ))}
            </div>
            {days > 1 && (
              <Card title="By day" tools={<b>{measure.show(rows.reduce((sum, row) => sum + measure.of(row), 0))} in all</b>}>
                {rows.length ? (
                  <Days
                    rows={rows}
                    since={since}
                    days={days}
                    measure={measure}
                    cap={measure === byCost ? caps.find((cap) => cap.kind === "day")?.limit : 0}
                  />
                ) : (
                  <Empty text="No model has been called in this period." />
                )}
              </Card>
            )}
            <div class="grid">
              {["model", "agent", "job"].map((by) => (
                <Breakdown key={by} by={by} days={days} measure={measure} />
              ))}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
