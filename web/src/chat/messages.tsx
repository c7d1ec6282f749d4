import { useMemo, useState } from "preact/hooks";
import type { Approval, Call, Entry, Message } from "../api";
import { duration, route, unstamped, when } from "../format";
import { call } from "../gateway";
import { Markdown } from "../markdown";
import { useUnread } from "../presses";
import { Action, Badge, Said } from "../ui";
import type { Aside } from "./conversation";

export const Bubble = ({ text, images = [], note }: { text: string; images?: string[]; note?: string }) => (
  <div class="asked">
    <div class="bubble">
      {images.map((url) => (
        <img key={url} src={url} alt="Attached" />
      ))}
      {text}
    </div>
    {note && <small class="dim">{note}</small>}
  </div>
);

function readArgs(args: string): { gist: string; whole: string } {
  try {
    const parsed: object = JSON.parse(args);
    return { gist: Object.values(parsed).find((value) => typeof value === "string") ?? "", whole: JSON.stringify(parsed, null, 2) };
  } catch {
    return { gist: "", whole: args };
  }
}

const imagesOf = (message?: Message) => message?.images?.map((image) => `data:${image.mimeType};base64,${image.data}`) ?? [];

function ToolCall({ call: { name, args }, result, running }: { call: Call; result?: Message; running: boolean }) {
  const [open, setOpen] = useState(false);
  const { gist, whole } = readArgs(args);
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <b>{name}</b>
        <span class="gist">{gist.slice(0, 200)}</span>
        {result?.failed ? (
          <Badge text="failed" />
        ) : result ? (
          <small>{duration(result.millis ?? 0)}</small>
        ) : (
          running && <span class="pulse" role="img" aria-label="Running" />
        )}
      </summary>
      {open && <pre>{whole}</pre>}
      {open && result && <pre>{result.text || "(no output)"}</pre>}
      {open && imagesOf(result).map((url) => <img key={url} src={url} alt={`From ${name}`} />)}
    </details>
  );
}

/** Shows a stored message. The results are those of its tool calls. */
export function Stored({ entry, results, running }: { entry: Entry; results: Message[]; running: boolean }) {
  return useMemo(() => {
    const { message, run_id, time } = entry;
    if (message.role === "user") return <Bubble text={unstamped(message.text ?? "")} images={imagesOf(message)} />;
    const thoughts = message.thoughts
      ?.map((thought) => thought.text ?? "")
      .join("\n\n")
      .trim();
    return (
      <div class="answer">
        {thoughts && (
          <details class="fold">
            <summary>
              <b>Reasoning</b>
              <span class="gist">{thoughts.slice(0, 200)}</span>
            </summary>
            <p class="plain">{thoughts}</p>
          </details>
        )}
        {message.text && <Markdown text={message.text} />}
        {message.calls?.map((made) => (
          <ToolCall key={made.id} call={made} result={results.find((result) => result.callId === made.id)} running={running} />
        ))}
        {!message.calls && (
          <small class="dim">
            {[when(time), message.author?.model].filter(Boolean).join(" · ")}
            {message.author?.model && (
              <>
                {" "}
                · <a href={route("activity", run_id)}>Timeline</a>
              </>
            )}
          </small>
        )}
      </div>
    );
  }, [entry, results.length, running]);
}

export const AsideView = ({ aside }: { aside: Aside }) => (
  <>
    {aside.asked !== undefined && <Bubble text={aside.asked} />}
    {aside.failed ? (
      <p class="problem">
        <Said text={aside.text} /> <a href={route("activity", aside.run)}>See what happened</a>
      </p>
    ) : (
      <div class="aside">
        <Markdown text={aside.text} />
      </div>
    )}
  </>
);

/** Spells out the characters that could hide or reorder part of a command. */
const spelled = (text: string) =>
  text.replace(/[^\p{L}\p{M}\p{N}\p{P}\p{S}\p{Zs}\n\t]/gu, (c) => `\\u${c.codePointAt(0)?.toString(16).padStart(4, "0")}`);

export function ApprovalCard({ approval: { id, tool, user, needs, outside } }: { approval: Approval }) {
  const unread = useUnread(id);
  const answer = (verdict: "allowed" | "always" | "denied") => () => call("approvals.resolve", { id, verdict });
  return (
    <div class="approval">
      <p>
        <b>{tool}</b> needs your approval <span class="dim">for {user}</span>
      </p>
      {outside && <p class="dim">This conversation has read text from outside, which may be behind this: {spelled(outside)}.</p>}
      <pre>{spelled(needs.map((need) => need.action).join("\n"))}</pre>
      <div class="tools">
        <Action primary disabled={unread} run={answer("allowed")}>
          {needs.some((need) => need.lasting) ? "Allow in this chat" : "Allow once"}
        </Action>
        {needs.every((need) => need.grant) && (
          <Action disabled={unread} run={answer("always")}>
            Always allow
          </Action>
        )}
        <Action disabled={unread} run={answer("denied")}>
          Deny
        </Action>
      </div>
    </div>
  );
}
