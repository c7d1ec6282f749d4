import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Session } from "../api";
import { randomId, route, sessionName, when } from "../format";
import { me } from "../gateway";
import { useQuery, useSettled } from "../hooks";
import { Action, Empty, Loaded, Search } from "../ui";

const hitsAtFirst = 20;

export const titleOf = (session: Session) => session.label || session.derivedTitle || sessionName(session.key);

export function newChat(agent: string) {
  location.hash = route("chat", `agent:${agent}:${me?.prefix}web-${randomId().slice(0, 8)}`);
}

export function Sessions({ current, agent, open, onLeave }: { current: string; agent: string; open: boolean; onLeave(): void }) {
  const [typed, setTyped] = useState("");
  const [limit, setLimit] = useState(40);
  const search = useSettled(typed.trim());
  const list = useQuery("sessions.list", { limit, search, includeDerivedTitles: true }, ["sessions.changed"]);
  const [hitLimit, setHitLimit] = useState(hitsAtFirst);
  // One more is asked for than is shown, to learn whether there are more.
  const hits = useQuery("sessions.search", search ? { query: search, limit: hitLimit + 1 } : null, "once");
  const item = (href: string, title: ComponentChildren, origin: string, time: string | number, here = false) => (
    <a key={href} href={href} aria-current={here} onClick={onLeave}>
      <span class={typeof title === "string" ? "gist" : "excerpt"}>{title}</span>
      <small class="dim">
        <span class="gist">{origin}</span>
        {when(time)}
      </small>
    </a>
  );
  return (
    <nav class={open ? "sessions open" : "sessions"} aria-label="Sessions">
      <div class="tools">
        <Search label="Search chats" value={typed} onType={setTyped} />
        <Action icon="plus" run={() => newChat(agent)} after={onLeave}>
          New chat
        </Action>
        <span class="narrow">
          <Action icon="close" run={onLeave}>
            Close the list
          </Action>
        </span>
      </div>
      <div class="items">
        <Loaded query={list}>
          {({ sessions }) => (
            <>
              {sessions.map((s) =>
                item(
                  route("chat", s.key),
                  titleOf(s),
                  `${s.agentId} · ${s.user.replace(/^api:.*/, "web and API")}`,
                  s.updatedAt,
                  s.key === current,
                ),
              )}
              {sessions.length === limit && (
                <button type="button" class="more" onClick={() => setLimit(limit + 80)}>
                  Show more
                </button>
              )}
              {!sessions.length && !search && <Empty text="Chats from every channel appear here." />}
              {!sessions.length && hits.data?.length === 0 && <Empty text="No chat has these words." />}
            </>
          )}
        </Loaded>
        {search && (
          <Loaded query={hits}>
            {(found) => (
              <>
                {found.slice(0, hitLimit).map(({ session, conversationId, entry, excerpt, lead, match, time }) =>
                  item(
                    route("chat", session, conversationId, entry),
                    <>
                      {lead}
                      <mark>{match}</mark>
                      {excerpt.slice(lead.length + match.length)}
                    </>,
                    sessionName(session),
                    time,
                  ),
                )}
                {found.length > hitLimit && (
                  <button type="button" class="more" onClick={() => setHitLimit(hitLimit + 50)}>
                    Show more
                  </button>
                )}
              </>
            )}
          </Loaded>
        )}
      </div>
    </nav>
  );
}
