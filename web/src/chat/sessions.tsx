import { useState } from "preact/hooks";
import type { Session } from "../api";
import { randomId, route, sessionName, unstamped, when } from "../format";
import { useQuery, useSettled } from "../hooks";
import { Action, Empty, Loaded, Search } from "../ui";

export const titleOf = (session: Session) => session.label || session.derivedTitle || sessionName(session.key);

export function newChat(agent: string) {
  location.hash = route("chat", `agent:${agent}:web-${randomId().slice(0, 8)}`);
}

export function Sessions({ current, agent, open, onLeave }: { current: string; agent: string; open: boolean; onLeave(): void }) {
  const [typed, setTyped] = useState("");
  const [limit, setLimit] = useState(40);
  const search = useSettled(typed.trim());
  const list = useQuery("sessions.list", { limit, search, includeDerivedTitles: true }, ["sessions.changed"]);
  const hits = useQuery("sessions.search", search ? { query: search } : null);
  const item = (href: string, title: string, origin: string, time: string | number, here = false) => (
    <a key={href} href={href} aria-current={here} onClick={onLeave}>
      <span class="gist">{title}</span>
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
            {(found) =>
              found.map((hit) => item(route("chat", hit.session, hit.entry), unstamped(hit.excerpt), sessionName(hit.session), hit.time))
            }
          </Loaded>
        )}
      </div>
    </nav>
  );
}
