import { createContext } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import type { Approval, Call, Entry, Message, Question, Shown } from "../api";
import { FileActions, isPicture, Preview } from "../files";
import { duration, route, when } from "../format";
import { call, isOwner, me } from "../gateway";
import { useQuery } from "../hooks";
import { Markdown } from "../markdown";
import { useUnread } from "../presses";
import { Action, Badge, Said } from "../ui";
import type { Aside } from "./conversation";

/** What a chat's messages have in common. Speakers are named in a group. */
export const Chatting = createContext({ agentId: "", group: false });

/** Shows a file by its name, with what the model has read of it folded away. One without a path is on its way, or someone else's. */
function Attached({ file: { name, path, note }, preview }: { file: NonNullable<Shown["files"]>[number]; preview: boolean }) {
  const [open, setOpen] = useState(false);
  const { agentId } = useContext(Chatting);
  const own = path ? { agentId, name, path } : undefined;
  return (
    <div class="attached">
      {own && preview && <Preview file={own} />}
      <div class="tools">
        {note ? (
          <details class="spacer" onToggle={(event) => setOpen(event.currentTarget.open)}>
            <summary>{name}</summary>
            {open && <pre>{note}</pre>}
          </details>
        ) : (
          <span class="spacer">{name}</span>
        )}
        {own && <FileActions file={own} />}
      </div>
    </div>
  );
}

export const Bubble = ({ shown, images = [], note }: { shown: Shown; images?: string[]; note?: string }) => (
  <div class="asked">
    {useContext(Chatting).group && shown.speaker && <small class="speaker">{shown.speaker}</small>}
    <div class="bubble">
      {images.map((url) => (
        <img key={url} src={url} alt="Attached" />
      ))}
      {shown.text}
      {shown.files?.map((file) => (
        <Attached key={file.path || file.name} file={file} preview={!images.length || !isPicture(file.name)} />
      ))}
    </div>
    {note && <small class="dim">{note}</small>}
  </div>
);

export function QuestionCard({ question: { text, buttons, answer }, press }: { question: Question; press(command: string): unknown }) {
  const unread = useUnread(text);
  return (
    <div class="question">
      <Markdown text={answer ? `${text}\n\n${answer}` : text} />
      {!answer && (
        <div class="tools">
          {buttons.map(({ label, command }) => (
            <Action key={command} disabled={unread} run={() => press(command)}>
              {label}
            </Action>
          ))}
        </div>
      )}
    </div>
  );
}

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
    const { message, shown = {}, run_id, time } = entry;
    // Chela, and not the person, has told the model this.
    if (message.relayed) return <p class="aside plain">{shown.text}</p>;
    if (message.role === "user") return <Bubble shown={shown} images={imagesOf(message)} />;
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
        {shown.text && shown.text !== "NO_REPLY" && <Markdown text={shown.text} />}
        {shown.files?.map((file) => (
          <Attached key={file.path || file.name} file={file} preview />
        ))}
        {message.stop === "aborted" && <p class="aside">Stopped.</p>}
        {message.calls?.map((made) => (
          <ToolCall key={made.id} call={made} result={results.find((result) => result.callId === made.id)} running={running} />
        ))}
        {!message.calls && (
          <small class="dim">
            {[when(time), message.author?.model].filter(Boolean).join(" · ")}
            {message.author?.model && (
              <>
                {" "}
                {isOwner() && (
                  <>
                    {" "}
                    · <a href={route("activity", run_id)}>Timeline</a>
                  </>
                )}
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
    {aside.asked && <Bubble shown={aside.asked} />}
    {aside.failed ? (
      <p class="problem">
        <Said text={aside.text} /> {isOwner() && <a href={route("activity", aside.run)}>See what happened</a>}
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
  const people = useQuery("people.list", isOwner() ? {} : null, "once").data?.people;
  const name = user === me?.user ? "you" : people?.find((person) => person.user === user)?.name || user;
  const answer = (verdict: "allowed" | "always" | "denied") => () => call("approvals.resolve", { id, verdict });
  return (
    <div class="approval">
      <p>
        <b>{tool}</b> needs your approval <span class="dim">for {name}</span>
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
