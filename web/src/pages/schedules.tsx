import { useLayoutEffect, useState } from "preact/hooks";
import type { Job, JobRun } from "../api";
import { useDraft } from "../drafts";
import { capital, route, when } from "../format";
import { Choice, Field, Form, type Value } from "../forms";
import { call, isOwner } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Problem, Row, toast } from "../ui";

const pageSize = 50;
const whenHint = "tomorrow 8:30, weekdays 7:00, every 2 hours";

const taskOf = ({ payload }: Job) => payload?.message || payload?.text || "";
const payloadOf = (kind: string | undefined, text: string) => (kind === "reminder" ? { kind, text } : { kind, message: text });
const nextOf = ({ enabled = true, state }: Job) => (enabled && state.nextRunAtMs ? when(state.nextRunAtMs) : "");

/** A time that is typed here is in the browser's zone, as are those that the page shows. */
const scheduleOf = async (text: string) => ({
  ...(await call("cron.parse", { text })),
  tz: Intl.DateTimeFormat().resolvedOptions().timeZone,
});

/** Says what has become of a job. */
async function confirmed(verb: string, job: Job) {
  const { reason } = await call("cron.status", {});
  return reason ? `Saved, but it will not run. ${reason}` : `${verb}: ${job.pace}${nextOf(job) && `, next ${nextOf(job)}`}.`;
}

/** The base is when the job had last changed as its edit began. */
function EditJob({ job, base, setBase }: { job: Job; base: number; setBase(base?: number): void }) {
  const close = () => setBase(undefined);
  // The edit becomes this tab's own, so that it stays open when another tab ends its.
  useLayoutEffect(() => setBase(base), []);
  const initial = { name: job.name ?? "", text: taskOf(job) };
  async function save(value: Value) {
    // Only what was changed is sent, so that a change from elsewhere stays.
    const saved = await call("cron.update", {
      id: job.id,
      baseUpdatedAtMs: base,
      patch: {
        name: value("name") === initial.name ? undefined : value("name"),
        payload: value("text") && value("text") !== initial.text ? payloadOf(job.payload?.kind, value("text")) : undefined,
        schedule: value("when") ? await scheduleOf(value("when")) : undefined,
      },
    });
    toast(await confirmed("Changed", saved));
    close();
  }
  return (
    <li>
      <Form id={`job.${job.id}`} submit="Save" initial={initial} run={save} cancel={close}>
        {base !== job.updatedAtMs && (
          <div class="problem wide">
            <p>{`Someone has changed this job meanwhile. It is now "${taskOf(job)}", ${job.pace}.`}</p>
            <Action run={() => setBase(job.updatedAtMs)}>Go on with my edit</Action>
          </div>
        )}
        <Field label="Name" name="name" />
        {job.schedule?.kind !== "event" && <Field label={`When, if not ${job.pace}`} name="when" hint={whenHint} optional />}
        {job.payload?.kind !== "workflow" && <Field label="Message" name="text" lines={3} optional={job.payload?.kind === "watch"} wide />}
      </Form>
    </li>
  );
}

function JobRow({ job, dormant }: { job: Job; dormant: boolean }) {
  const { id, name, enabled = true, payload, state } = job;
  const [base, setBase] = useDraft<number>(`job.${id}`);
  if (base !== undefined) return <EditJob job={job} base={base} setBase={setBase} />;
  const task = [payload?.command || payload?.workflow, taskOf(job)].filter((text) => text && text !== name).join(": ");
  const facts = [
    capital(job.pace ?? ""),
    job.userName && `set by ${job.userName}`,
    job.delivery?.name && `for ${job.delivery.name}`,
    !dormant && nextOf(job) && `next ${nextOf(job)}`,
  ];
  return (
    <Row
      title={
        <>
          {name || id} {!enabled && <Badge text="paused" />}
        </>
      }
      detail={
        <>
          <p class="plain">{task}</p>
          {facts.filter(Boolean).join(" · ")}
        </>
      }
      problem={state.lastError}
    >
      <Action run={async () => (await call("cron.run", { id })).reason ?? "Started."}>Run now</Action>
      <Action run={() => call("cron.update", { id, patch: { enabled: !enabled } })}>{enabled ? "Pause" : "Resume"}</Action>
      <Action icon="edit" run={() => setBase(job.updatedAtMs)}>
        Edit
      </Action>
      <Action icon="trash" ask={`Remove ${name || id}?`} run={() => call("cron.remove", { id })}>
        Remove
      </Action>
    </Row>
  );
}

function NewJob() {
  async function add(value: Value) {
    const schedule = await scheduleOf(value("when"));
    return confirmed(
      "Scheduled",
      await call("cron.add", { name: value("name"), schedule, payload: payloadOf(value("kind"), value("text")) }),
    );
  }
  return (
    <Form id="new-job" submit="Schedule" initial={{ kind: "reminder" }} run={add}>
      {(value) => (
        <>
          <Choice
            label="Kind"
            name="kind"
            options={[
              ["reminder", "A reminder, sent as it is"],
              ["agentTurn", "A task for the assistant"],
            ]}
          />
          <Field label="When" name="when" hint={whenHint} />
          <Field
            label="Message"
            name="text"
            hint={value("kind") === "reminder" ? "Take the bins out" : "Summarize my day"}
            lines={2}
            wide
          />
          <Field label="Name, if you like" name="name" optional />
        </>
      )}
    </Form>
  );
}

const deliveries: Record<string, string> = { delivered: "delivered", pending: "waiting", failed: "not delivered", shown: "shown later" };

function RunRow({ run, name }: { run: JobRun; name: string }) {
  const delivery = deliveries[run.deliveryStatus];
  return (
    <Row
      title={isOwner() ? <a href={route("activity", run.runId)}>{name}</a> : name}
      detail={[when(run.runAtMs), run.summary].filter(Boolean).join(" · ")}
      problem={run.deliveryError && `Not delivered${run.deliveryStatus === "pending" ? " yet" : ""}: ${run.deliveryError}`}
    >
      {(run.status !== "ok" || !delivery) && <Badge text={run.status} />}
      {delivery && <Badge text={delivery} />}
    </Row>
  );
}

export function Schedules() {
  const [limit, setLimit] = useState(pageSize);
  const jobs = useQuery("cron.list", { includeDisabled: true, limit }, ["cron"]);
  const runs = useQuery("cron.runs", { limit: 20 }, ["cron"]);
  const dormant = useQuery("cron.status", {}).data?.reason;
  const nameOf = (run: JobRun) => run.jobName || jobs.data?.jobs.find((job) => job.id === run.jobId)?.name || "A removed job";
  return (
    <Page title="Schedules" intro="Reminders and tasks that run by themselves.">
      <Problem text={dormant} />
      <Card title="Jobs">
        <Loaded query={jobs}>
          {(list) => (
            <>
              <List of={list.jobs} empty="Nothing is scheduled. Add a job below, or just ask in a chat.">
                {(job) => <JobRow key={job.id} job={job} dormant={!!dormant} />}
              </List>
              <div class="tools foot">{list.hasMore && <Action run={() => setLimit(limit + pageSize)}>Show more</Action>}</div>
            </>
          )}
        </Loaded>
      </Card>
      <Card title="New job">
        <NewJob />
      </Card>
      <Card title="Recent runs">
        <Loaded query={runs}>
          {({ entries }) => (
            <List of={entries} empty="No job has run yet.">
              {(run) => <RunRow key={run.runId} run={run} name={nameOf(run)} />}
            </List>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
