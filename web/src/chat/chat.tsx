import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { route, sessionName, when } from "../format";
import { call, isOwner, me } from "../gateway";
import { messageOf, useApprovals, useQuery, useRedraw } from "../hooks";
import { Action, Loaded, Select, toast } from "../ui";
import { Composer } from "./composer";
import { Conversation, type Past } from "./conversation";
import { Chatting } from "./messages";
import { newChat, Sessions, titleOf } from "./sessions";
import { Transcript } from "./transcript";

type Agent = { id: string; name?: string; model: { primary: string } };

function Welcome({ hasModel }: { hasModel: boolean }) {
  return (
    <div class="welcome">
      <img src="dashboard/icon.svg" alt="" />
      <h2>{hasModel ? "What can I do for you?" : "Welcome to Chela"}</h2>
      <p class="dim">{hasModel ? "Ask a question, hand over a task, or set a reminder." : "It needs a model before it can answer."}</p>
      {!hasModel && (
        <a class="button primary" href={route("setup")}>
          Choose a model
        </a>
      )}
    </div>
  );
}

/** Leads to the conversations that a chat has had before `/new`. */
function Earlier({ sessionKey: key, shown }: { sessionKey: string; shown?: string }) {
  const all = useQuery("sessions.conversations", { key }, ["sessions.changed"]).data ?? [];
  const earlier = all.filter(({ current }) => !current);
  const open = (id: string) => location.assign(id ? route("chat", key, id) : route("chat", key));
  if (!earlier.length) return null;
  return (
    <div class="earlier">
      <Select
        label="Conversation"
        value={earlier.find(({ id }) => id === shown)?.id ?? ""}
        options={[
          ["", `The present conversation, after ${earlier.length} earlier`],
          ...earlier.map(({ id, startedAt, opening }): [string, string] => [id, `${when(startedAt)} · ${opening}`]),
        ]}
        onPick={open}
      />
    </div>
  );
}

function Thread(props: { sessionKey: string; past?: Past; agent: string; agents: Agent[]; showSessions(): void }) {
  const key = props.sessionKey;
  const redraw = useRedraw();
  const conversation = useMemo(() => new Conversation(key, redraw, props.past), []);
  useLayoutEffect(() => conversation.watch(), []);
  const session = useQuery("sessions.describe", { key }, ["sessions.changed"]).data?.session;
  const models = useQuery("models.list", isOwner() ? {} : null, "once").data?.models.map(({ provider, id }) => `${provider}/${id}`) ?? [];
  const approvals = useApprovals().data?.filter((approval) => approval.session_id === key) ?? [];
  const model = session?.model
    ? `${session.modelProvider}/${session.model}`
    : props.agents.find(({ id }) => id === props.agent)?.model.primary;
  const chatting = useMemo(() => ({ agentId: props.agent, group: session?.kind === "group" }), [session?.kind]);
  const fresh = /:web-\w+$/.test(key) && !session?.label && !session?.derivedTitle;

  function rename() {
    const label = prompt("Name this chat", session?.label);
    return label !== null && call("sessions.patch", { key, label: label.trim() || null });
  }

  const remove = async () => (await call("sessions.delete", { key })).report;

  return (
    <div class="thread">
      <header>
        <span class="narrow">
          <Action icon="history" run={props.showSessions}>
            Show the chats
          </Action>
        </span>
        <h1 class="gist">{fresh ? (session ? "Chat" : "New chat") : session ? titleOf(session) : sessionName(key)}</h1>
        {props.agents.length > 1 && (
          <Select label="Agent" value={props.agent} options={props.agents.map(({ id, name }) => [id, name || id])} onPick={newChat} />
        )}
        {model && isOwner() && (
          <Select
            label="Model"
            value={model}
            options={[...new Set([...models, model])]}
            onPick={(picked) => call("sessions.patch", { key, model: picked }).catch((error) => toast(messageOf(error), true))}
          />
        )}
        {session && (
          <Action icon="edit" run={rename}>
            Rename
          </Action>
        )}
        {session && (
          <Action icon="trash" ask="Delete this chat, all its history and the files that were sent in it?" run={remove}>
            Delete
          </Action>
        )}
      </header>
      {session && <Earlier sessionKey={key} shown={props.past?.conversationId} />}
      <Chatting.Provider value={chatting}>
        <Transcript conversation={conversation} approvals={approvals} welcome={<Welcome hasModel={!!model || !isOwner()} />} />
      </Chatting.Provider>
      <Composer conversation={conversation} />
    </div>
  );
}

export function Chat({ path: [named, conversationId, entry] }: { path: string[] }) {
  const [listed, setListed] = useState(false);
  return (
    <Loaded query={useQuery("agents.list", {})}>
      {({ defaultId, agents }) => {
        const key = named?.startsWith("agent:") ? named : `agent:${defaultId}:${named ? `${me?.prefix}${named}` : me?.home}`;
        const agent = key.split(":")[1] ?? defaultId;
        return (
          <div class="chat">
            <Sessions current={key} agent={agent} open={listed} onLeave={() => setListed(false)} />
            <Thread
              key={`${key}/${conversationId}/${entry}`}
              sessionKey={key}
              past={conversationId ? { conversationId, entry: Number(entry) || undefined } : undefined}
              agent={agent}
              agents={agents}
              showSessions={() => setListed(true)}
            />
          </div>
        );
      }}
    </Loaded>
  );
}
