// Adds a chat account: its fields, then whatever its service shows or asks, and then the check.
import { useState } from "preact/hooks";
import type { Params, Result, Service } from "../api";
import { accountPath, patchConfig } from "../config";
import { useDraft } from "../drafts";
import { capital } from "../format";
import { Choice, Field, Form, type Value } from "../forms";
import { call } from "../gateway";
import { Action, Said, Select } from "../ui";

export type Account = Result<"channels.list">[number];
/** What the service shows now. A question is answered with a text, or given up without one. */
type Shown = Partial<Result<"channels.add">> & { answer?(text?: string): void };
type Show = (step?: Shown) => void;

const numbers: [string, string][] = [
  ["own", "My own: answer only in my chat with myself"],
  ["bot", "One for Chela alone"],
];

/** Returns all that the service has said, once the account is saved. */
async function add({ values, ...account }: Params<"channels.add">, show: Show) {
  let step = await call("channels.add", { ...account, values });
  while (!step.done) {
    const { question, number } = step;
    show(step);
    const answer = question ? await new Promise<string | undefined>((resolve) => show({ ...step, answer: resolve })) : undefined;
    if (question && answer === undefined) throw new Error("Nothing was saved.");
    show({ lines: step.lines, qrDataUrl: step.qrDataUrl });
    step = await call("channels.add.next", { ...account, number, answer });
  }
  return step.lines;
}

async function link({ name: channel, scan = "" }: Service, accountId: string, selfChatMode: boolean, show: Show) {
  let state = await call("web.login.start", { channel, accountId, selfChatMode });
  while (!state.connected) {
    show({ lines: [scan], qrDataUrl: state.qrDataUrl });
    state = await call("web.login.wait", { channel, accountId, currentQrDataUrl: state.qrDataUrl });
  }
  const account = { enabled: true, selfChatMode, ...(selfChatMode && { userRoles: { [state.id ?? ""]: "owner" } }) };
  await patchConfig([[accountPath(channel, accountId), account]]);
  return [`Linked as ${state.id}.${selfChatMode ? " Write in your chat with yourself." : ""}`];
}

function Step({ step: { lines, qrDataUrl, question, answer } }: { step: Shown }) {
  return (
    <>
      {(!!lines?.length || qrDataUrl) && (
        <div class="form" role="status">
          <p class="plain">{lines?.join("\n")}</p>
          {qrDataUrl && <img src={qrDataUrl} alt="QR code" width={300} height={300} />}
        </div>
      )}
      {question && answer && (
        <Form key={question} id="channel-question" submit="Go on" run={(value) => answer(value("answer"))} cancel={() => answer()}>
          <Field label={question} name="answer" optional wide />
        </Form>
      )}
    </>
  );
}

export function ConnectChannel({ services, accounts }: { services: Service[]; accounts: Account[] }) {
  const [picked, setPicked] = useDraft<string>("channel.service");
  const [step, setStep] = useState<Shown>();
  // These may have a password that is shown only once.
  const [advice, setAdvice] = useDraft<string[]>("channel.advice", true);
  const service = services.find(({ name }) => name === picked) ?? services[0];
  if (!service) return null;
  const { name: channel, intro, fields, scan } = service;
  const connect = async (value: Value) => {
    const values = Object.fromEntries(fields.map(({ key }) => [key, value(key)]));
    const accountId = value("accountId");
    const adding = scan ? link(service, accountId, value("whose") === "own", setStep) : add({ channel, accountId, values }, setStep);
    const lines = await adding.finally(() => setStep(undefined));
    if (lines.length > 1) setAdvice(lines.slice(0, -1));
    return lines.at(-1);
  };
  return (
    <>
      <Form id={`channel.${channel}`} initial={{ whose: "own" }} submit={scan ? "Show the QR code" : "Check and connect"} run={connect}>
        <Select labelled label="Service" value={channel} options={services.map(({ name }) => [name, capital(name)])} onPick={setPicked} />
        {accounts.some((account) => account.channel === channel) && (
          <Field label="Account" name="accountId" hint="A new name, or one from the list to replace it" />
        )}
        {scan && <Choice label="Number" name="whose" options={numbers} />}
        {fields.map((field) => (
          <Field
            key={channel + field.key}
            label={field.label}
            name={field.key}
            type={field.secret ? "password" : undefined}
            optional={field.optional}
          />
        ))}
        <p class="dim wide">
          <Said text={intro} />
        </p>
      </Form>
      {step && <Step step={step} />}
      {advice && (
        <div class="form">
          <p class="plain">{advice.join("\n")}</p>
          <div class="tools">
            <Action run={() => setAdvice(undefined)}>Done</Action>
          </div>
        </div>
      )}
    </>
  );
}
