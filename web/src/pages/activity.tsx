import { useState } from "preact/hooks";
import type { Run, Step } from "../api";
import { allTokens, cost, count, duration, promptTokens, route, sessionName, when } from "../format";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Problem, Row, Select } from "../ui";

const pageSize = 40;
const changes = ["sessions.changed", "exec.approval.requested", "exec.approval.resolved"] as const;
const statuses: [Run["status"], string][] = [
  ["error", "Failed"],
  ["stopped", "Stopped"],
  ["waiting", "Waiting for approval"],
  ["running", "Running"],
  ["queued", "Queued"],
];

const Retry = ({ id }: { id: number }) => (
  <Action run={() => call("delivery.retry", { id }).then(() => "The reply is back in its chat's queue.")}>Retry</Action>
);

const RunAgain = ({ runId }: { runId: string }) => (
  <Action run={async () => location.assign(route("activity", (await call("activity.retry", { runId })).runId ?? ""))}>Retry</Action>
);

function StepView({ step, total }: { step: Step; total: number }) {
  const { spend, millis = 0 } = step;
  const folded = !step.failed && (step.kind === "tool" || step.kind === "model");
  const texts = [step.input, step.detail].map((text) => text && <pre key={text}>{text}</pre>);
  return (
    <li class={step.failed ? "step failed" : `step ${step.kind}-step`}>
      <div class="tools">
        <b>{step.kind === "model" ? `Model ${step.title}` : step.kind === "tool" ? `Tool ${step.title}` : step.title}</b>
        {step.kind === "tool" && step.failed && <Badge text="failed" />}
        <span class="spacer" />
        {step.retry && <Retry id={step.retry} />}
        {millis > 0 && step.kind !== "ended" && <progress value={millis} max={total} aria-label="Share of the whole time" />}
        <small class="dim">{[millis > 0 && duration(millis), when(step.time, true)].filter(Boolean).join(" · ")}</small>
      </div>
      {spend && (
        <div class="dim">
          {count(promptTokens(spend.tokens))} in, {count(spend.tokens.cacheRead)} of them cached · {count(spend.tokens.output)} out ·{" "}
          {cost(spend)}
        </div>
      )}
      {folded && (step.input || step.detail) ? (
        <details>
          <summary>{step.kind === "tool" ? "Input and result" : "What it said"}</summary>
          {texts}
        </details>
      ) : (
        texts
      )}
    </li>
  );
}

function Timeline({ runId }: { runId: string }) {
  const trace = useQuery("activity.trace", { runId }, [...changes]);
  return (
    <Page
      title="Timeline"
      intro={`The same in a terminal: \`chela trace ${runId.slice(0, 10)}\``}
      tools={
        <a class="button" href={route("activity")}>
          All messages
        </a>
      }
    >
      <Loaded query={trace}>
        {({ steps, status, session, acceptedAt, endedAt, canRetry }) => (
          <Card
            title={sessionName(session)}
            tools={
              <>
                <Badge text={status} />
                {canRetry && <RunAgain runId={runId} />}
                <a class="button" href={route("chat", session)}>
                  Open the chat
                </a>
              </>
            }
          >
            <ol class="timeline">
              {steps.map((step, i) => (
                <StepView key={i} step={step} total={(endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(acceptedAt)} />
              ))}
            </ol>
          </Card>
        )}
      </Loaded>
    </Page>
  );
}

function RunRow({ run }: { run: Run }) {
  const tokens = allTokens(run.usage);
  const facts = [
    when(run.acceptedAt),
    sessionName(run.session),
    run.endedAt && duration(Date.parse(run.endedAt) - Date.parse(run.acceptedAt)),
    tokens && `${count(tokens)} tokens`,
  ];
  return (
    <Row
      title={
        <a class="gist" href={route("activity", run.runId)}>
          {run.message || (run.reply ? `Reply: ${run.reply}` : "A message without text")}
        </a>
      }
      detail={facts.filter(Boolean).join(" · ")}
      problem={run.status === "error" ? run.reply : undefined}
    >
      <Badge text={run.status} />
      {run.canRetry && <RunAgain runId={run.runId} />}
    </Row>
  );
}

function Messages() {
  const [status, setStatus] = useState<Run["status"]>();
  const [before, setBefore] = useState<number>();
  const list = useQuery("activity.list", { status, before, limit: pageSize }, [...changes]);
  const gateway = useQuery("status", {}).data;
  const ignored = gateway?.activity.dropped.filter((loss) => loss.kind === "ignored") ?? [];
  const pick = (picked: string) => {
    setStatus(statuses.find(([value]) => value === picked)?.[0]);
    setBefore(undefined);
  };
  return (
    <Page title="Activity" intro="Every message, from the moment it was accepted until its reply arrived.">
      {gateway?.problems.map((text) => (
        <Problem key={text} text={text} />
      ))}
      {gateway?.activity.stuck.map(({ where, since, doing }) => (
        <Problem key={where} text={`${where} has not moved since ${when(since)}: ${doing}`} />
      ))}
      {!!list.data?.undelivered.length && (
        <Card title="Replies that have not arrived">
          <List of={list.data.undelivered} empty="">
            {(reply) => (
              <Row
                key={reply.id}
                title={reply.text}
                detail={`${when(reply.time)} · to ${reply.to}${reply.nextTryAt ? ` · next try ${when(reply.nextTryAt, true)}` : ""}`}
                problem={reply.error}
              >
                <Badge text={reply.failed ? "refused" : "waiting"} />
                {reply.canRetry && <Retry id={reply.id} />}
              </Row>
            )}
          </List>
        </Card>
      )}
      <Card title="Messages" tools={<Select label="Status" value={status ?? ""} options={[["", "All"], ...statuses]} onPick={pick} />}>
        <Loaded query={list}>
          {({ runs }) => (
            <>
              <List of={runs} empty={status ? "No message is in this state." : "Nothing yet. Send a message, and its path appears here."}>
                {(run) => <RunRow key={run.seq} run={run} />}
              </List>
              <div class="tools foot">
                {before && <Action run={() => setBefore(undefined)}>Newest</Action>}
                {runs.length === pageSize && <Action run={() => setBefore(runs.at(-1)?.seq)}>Older</Action>}
              </div>
            </>
          )}
        </Loaded>
      </Card>
      {ignored.length > 0 && (
        <Card title="Ignored since the gateway started">
          <List of={ignored} empty="">
            {(loss) => <Row key={loss.at} title={loss.where} detail={`${when(loss.at)} · ${loss.reason}`} />}
          </List>
        </Card>
      )}
    </Page>
  );
}

export const Activity = ({ path: [runId] }: { path: string[] }) => (runId ? <Timeline key={runId} runId={runId} /> : <Messages />);
