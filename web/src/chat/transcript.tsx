import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Approval, Entry, Message } from "../api";
import { route } from "../format";
import { Markdown } from "../markdown";
import { Problem } from "../ui";
import type { Conversation } from "./conversation";
import { ApprovalCard, AsideView, Bubble, QuestionCard, Stored } from "./messages";

/** Puts each tool's result with the message that called it. */
function grouped(entries: Entry[]) {
  const groups: { entry: Entry; results: Message[] }[] = [];
  for (const entry of entries) {
    if (entry.message.toolName) groups.at(-1)?.results.push(entry.message);
    else groups.push({ entry, results: [] });
  }
  return groups;
}

/** Keeps the view at the end while it is there, and otherwise on the message that is being read. */
function useScroll(c: Conversation) {
  const box = useRef<HTMLDivElement>(null);
  const place = useRef<{ anchor: HTMLElement; offset: number }>(undefined);
  const sent = useRef(0);
  const arrived = useRef(false);
  function restore() {
    const found = arrived.current ? undefined : box.current?.querySelector<HTMLElement>(".found");
    if (found) [place.current, arrived.current] = [{ anchor: found, offset: 120 }, true];
    const at = place.current;
    if (box.current) box.current.scrollTop = at?.anchor.isConnected ? at.anchor.offsetTop - at.offset : box.current.scrollHeight;
  }
  function note() {
    const view = box.current;
    if (!view) return;
    const atEnd = !c.below && !c.hasLater && view.scrollHeight - view.scrollTop - view.clientHeight < 40;
    const anchor = atEnd
      ? undefined
      : [...view.querySelectorAll<HTMLElement>(".entry")].find((entry) => entry.offsetTop + entry.offsetHeight > view.scrollTop);
    place.current = anchor && { anchor, offset: anchor.offsetTop - view.scrollTop };
  }
  // A scroll is reported a frame late, so the place is also noted before each change.
  if (place.current) note();
  useLayoutEffect(() => {
    if (c.sent.length > sent.current) place.current = undefined;
    sent.current = c.sent.length;
    restore();
  });
  useEffect(() => {
    const resized = new ResizeObserver(() => place.current || restore());
    if (box.current) resized.observe(box.current);
    return () => resized.disconnect();
  }, []);
  return {
    box,
    onScroll({ currentTarget: view }: { currentTarget: HTMLElement }) {
      note();
      if (view.scrollTop < 400 && place.current && c.canGoBack) c.earlier();
      else if ((c.below || c.hasLater) && view.scrollHeight - view.scrollTop - view.clientHeight < 400) c.later();
    },
    toEnd() {
      place.current = undefined;
      c.move(0);
    },
  };
}

export function Transcript({
  conversation: c,
  approvals,
  welcome,
}: {
  conversation: Conversation;
  approvals: Approval[];
  welcome: ComponentChildren;
}) {
  const { box, onScroll, toEnd } = useScroll(c);
  const groups = grouped(c.shown);
  const atPresent = !c.below && !c.past;
  const asides = (from: number, until = Infinity) =>
    c.asides.filter(({ after }) => after >= from && after < until).map((aside) => <AsideView key={aside.run} aside={aside} />);
  const questions = (run: string) =>
    c.questions
      .filter(({ runId }) => runId === run)
      .map((question) => <QuestionCard key={question.buttons[0]?.command} question={question} press={(command) => c.press(command)} />);
  const stored = c.entries.at(-1)?.message;
  const reply = stored?.role === "assistant" && stored.text?.trim() === c.reply.trim() ? "" : c.reply;
  const unstored = c.sent.filter((sent) => !c.has(sent));
  // Of the messages that history lacks, only the oldest open one can be what is being answered.
  const answered = unstored.filter((sent) => sent === c.sent[0] && (sent.run === c.live.run || !c.reply));
  return (
    <>
      <section
        class="transcript"
        ref={box}
        onScroll={onScroll}
        onLoadCapture={() => c.move(c.below)}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard
        tabIndex={0}
        aria-label="Conversation"
      >
        <div class="column">
          {c.canGoBack && (
            <button type="button" class="more" onClick={c.earlier}>
              Show earlier messages
            </button>
          )}
          {c.loaded && !groups.length && !c.sent.length && !c.asides.length && !c.busy && !c.past && welcome}
          {!c.canGoBack && asides(0, groups[0]?.entry.id)}
          {groups.map(({ entry, results }, i) => (
            <div class={entry.id === c.past?.entry ? "entry found" : "entry"} key={entry.id}>
              <Stored entry={entry} results={results} running={c.busy && i === groups.length - 1} />
              {entry.run_id !== groups[i + 1]?.entry.run_id && questions(entry.run_id)}
              {asides(entry.id, groups[i + 1]?.entry.id)}
            </div>
          ))}
          {atPresent && (
            <>
              {answered.map((sent) => (
                <Bubble key={sent.run} shown={sent.shown} />
              ))}
              {reply && (
                <div class="answer live">
                  <Markdown text={reply} />
                </div>
              )}
              {approvals.map((approval) => (
                <ApprovalCard key={approval.id} approval={approval} />
              ))}
              {c.busy && !reply && !approvals.length && (
                <p class="working" role="status">
                  <span class="pulse" />
                  {c.notice || "Working…"}
                </p>
              )}
              {unstored
                .filter((sent) => !answered.includes(sent))
                .map((sent) => (
                  <Bubble key={sent.run} shown={sent.shown} note={sent.steers ? "Joins at the next step" : "Queued"} />
                ))}
            </>
          )}
          <Problem text={c.error} />
        </div>
      </section>
      {c.past ? (
        <a class="button latest" href={route("chat", c.key)}>
          Jump to the latest
        </a>
      ) : (
        c.below > 0 && (
          <button type="button" class="latest" onClick={toEnd}>
            Jump to the latest
          </button>
        )
      )}
      <div class="unseen" aria-live="polite">
        {!c.busy && stored?.role === "assistant" && stored.text?.slice(0, 500)}
      </div>
    </>
  );
}
