// What a Chela plugin can use. Import these as types only.
import type { IncomingMessage, ServerResponse } from "node:http";

type Maybe<T> = T | undefined | void | Promise<T | undefined | void>;
export type Params = Record<string, unknown>;

/** Who a call is for. Outside a turn, only the agent is known. */
export interface Context {
  agentId: string;
  workspaceDir: string;
  sessionKey?: string;
  runId?: string;
  channelId?: string;
  senderId?: string;
  role?: string;
  toolCallId?: string;
}

export interface Tool {
  name: string;
  description: string;
  /** A JSON Schema of an object. */
  parameters?: object;
  /** It changes nothing. Other tools run at most once, and ask first after outside text. */
  readOnly?: boolean;
  /** A plugin's results always count as outside text, whatever this says. */
  untrusted?: boolean;
  /** Returns text, any JSON, or MCP's `{ content: [{ type: "text", text }], structuredContent, isError }`. */
  execute?(id: string, params: Params, signal: AbortSignal, onUpdate: (progress: unknown) => void): unknown;
  /** The short form of `execute`. */
  run?(params: Params, context: Context): unknown;
}

export interface Command {
  name: string;
  description?: string;
  /** Only the owner may use it, unless this is false. */
  requireAuth?: boolean;
  handler(context: Context & { args: string }): Maybe<string | { text: string }>;
}

export interface Route {
  /** It is served at /plugins/ID/PATH. */
  path: string;
  match?: "exact" | "prefix";
  /** With "plugin", anyone can call, and the handler must check a secret itself. */
  auth?: "gateway" | "plugin";
  handler(request: IncomingMessage, response: ServerResponse): unknown;
}

export interface MethodCall {
  params: Params;
  respond(ok: boolean, payload?: unknown, error?: { message: string }): void;
}

export interface Service {
  id: string;
  start(context: { stateDir: string; logger: Logger }): unknown;
  stop?(): unknown;
}

export interface Incoming {
  /** Unique, and the same on every redelivery. Each edit of a message has its own. */
  id: string;
  /** The sender's id, which is also that of their direct chat. */
  user: string;
  userName?: string;
  group?: string;
  /** The group's name. */
  title?: string;
  thread?: string;
  /** It names the bot, replies to it or presses its button. */
  mentioned?: boolean;
  bot?: boolean;
  /** For a pressed button, this is its `command`. It may be left out beside a file. */
  text?: string;
  /** What Chela calls the message when it quotes it, reacts to it or deletes it: 512 bytes at most. */
  handle?: string;
  /** The service may let the bot delete it, as Chela does with a password that it has asked for. */
  deletable?: boolean;
  /** When it was written, in milliseconds since 1970: by default now. */
  time?: number;
  edited?: boolean;
  /** Someone other than the sender wrote the text. */
  forwarded?: boolean;
  /** More of the same message may follow at once, as in an album. */
  partial?: boolean;
  /** What is shown with the text although the sender did not write it, such as a link's preview. */
  embedded?: string;
  /** Kinds of content that the channel cannot read, so that the sender is told. */
  unread?: string[];
  attachments?: Attachment[];
  quote?: Quote;
  position?: { latitude: number; longitude: number };
}

/** The message that another replies to. */
export interface Quote {
  user?: string;
  userName?: string;
  /** The bot wrote it. Its `handle` is then what `send` returned. */
  own?: boolean;
  handle?: string;
  text?: string;
  attachments?: Attachment[];
}

/** A received file has either `ref` or `data`. */
export interface Attachment {
  name?: string;
  mime?: string;
  size?: number;
  /** What `fetchFile` needs. It is called only for a sender who is let in, and maybe after a restart. */
  ref?: string;
  /** The file itself, if those of the message come to 20 MiB at most. */
  data?: Uint8Array;
  /** The sender has recorded it in the chat, so its words are their own. */
  voice?: boolean;
}

/** A direct chat has its person's id. `thread` is empty outside a thread. */
export interface Place {
  chat: string;
  thread: string;
}

export interface Outgoing extends Place {
  text: string;
  /** The same on every attempt. */
  key: string;
  /** The handle of a message to quote. If that cannot be done, send this one without it. */
  replyTo?: string;
  buttons?: { label: string; command: string }[];
}

export interface OutgoingFile extends Place {
  name: string;
  mime: string;
  data: Uint8Array;
  key: string;
  /** It is a voice message in Ogg Opus that plays for so long. */
  voiceMs?: number;
}

/**
 * A chat service. Chela uses each optional part that is there.
 *
 * Throw an error with `permanent: true` if trying again cannot help, or with `retryAfterMs` if the service has not taken
 * the request but may later. After any other, a message is sent again and marked as a possible repeat.
 */
export interface Channel {
  id: string;
  /** The longest message: by default 4,000. */
  maxLength?: number;
  /** Runs until the signal. Acknowledge a message only once `receive` has resolved, which is when it is stored. */
  listen(link: { receive(message: Incoming): Promise<void>; signal: AbortSignal }): Promise<void>;
  /** Is tried again until it resolves. Return the message's handle, so that it can be edited and deleted. */
  send(message: Outgoing): unknown;
  /** `send` shows `buttons`. Without this, people pick an option by its number. */
  showsButtons?: boolean;
  sendFile?(file: OutgoingFile): unknown;
  fetchFile?(file: Attachment, signal: AbortSignal): Bytes | Promise<Bytes>;
  /** Shows the indicator for about five seconds. */
  showTyping?(place: Place): unknown;
  /** Replaces a message's text and buttons. It comes with `deleteMessage`. An edit that changes nothing succeeds. */
  editMessage?(message: Outgoing & { handle: string }): unknown;
  deleteMessage?(message: Place & { handle: string }): unknown;
  /** With this pause between edits, a slow reply is shown as it grows. */
  editPauseMs?: number;
  /** Adds the bot's reaction, or removes it. Doing either twice succeeds. */
  setReaction?(reaction: Place & { handle: string; emoji: string; remove: boolean }): unknown;
}

type Bytes = Uint8Array | AsyncIterable<Uint8Array>;

interface PromptChange {
  prependContext?: string;
  systemPrompt?: string;
  prependSystemContext?: string;
  appendSystemContext?: string;
}

interface CallChange {
  /** Laid over the call's. One that is `undefined` is removed. */
  params?: Params;
  block?: boolean;
  blockReason?: string;
  requireApproval?: { title: string; description?: string };
}

interface ToolMessage {
  content: { type: "text"; text: string }[];
}

/** Each hook's event, and what it may return. */
export interface Hooks {
  message_received: [{ from: string; content: string }, never];
  session_start: [{ sessionKey: string }, never];
  before_reset: [{ sessionKey: string }, never];
  session_end: [{ sessionKey: string }, never];
  before_model_resolve: [{ prompt: string }, { modelOverride?: string; providerOverride?: string }];
  before_agent_init: [{ prompt: string }, PromptChange];
  before_agent_start: [{ prompt: string }, PromptChange];
  before_prompt_build: [{ prompt: string }, PromptChange];
  llm_input: [{ model: string; systemPrompt: string; prompt: string }, never];
  llm_output: [{ model: string; assistantTexts: string[]; usage: Record<string, number> }, never];
  before_tool_call: [{ toolName: string; params: Params; toolCallId: string }, CallChange];
  on_tool_execute: [{ toolName: string; params: Params; toolCallId: string }, CallChange];
  after_tool_call: [{ toolName: string; params: Params; result: string; error?: string; durationMs: number }, never];
  tool_result_persist: [{ toolName: string; message: ToolMessage }, { message: ToolMessage }];
  before_compaction: [{ sessionKey: string }, never];
  after_compaction: [{ sessionKey: string }, never];
  subagent_spawning: [{ toolName: string; params: Params }, { status: "ok" | "error"; error?: string }];
  subagent_spawned: [{ sessionKey: string }, never];
  subagent_ended: [{ sessionKey: string; success: boolean }, never];
  agent_end: [{ success: boolean; error?: string; durationMs: number }, never];
  message_sending: [{ to: string; content: string }, { content?: string; cancel?: boolean }];
  message_sent: [{ to: string; success: boolean }, never];
  gateway_start: [object, never];
  gateway_stop: [object, never];
}

export type Logger = Record<"debug" | "info" | "warn" | "error", (message: string) => void>;

export interface Store<T> {
  register(key: string, value: T, options?: { ttlMs?: number }): Promise<void>;
  lookup(key: string): Promise<T | undefined>;
  delete(key: string): Promise<boolean>;
  entries(): Promise<{ key: string; value: T; createdAt: number }[]>;
}

export interface Completion {
  messages: { role: string; content: string }[];
  systemPrompt?: string;
  model?: string | undefined;
}

/** An event of a turn in progress: "text", "thought", "tool_start", "tool_end" and others. */
export interface AgentEvent extends Context {
  kind: string;
  text?: string;
  tool?: string;
}

export interface Api {
  id: string;
  /** plugins.entries.ID.config */
  pluginConfig: Params;
  /** Chela's config, with its secrets masked. */
  config: Params;
  logger: Logger;
  resolvePath(path: string): string;
  /** A function is asked for the tool at each call. All of these also work after loading. */
  registerTool(tool: Tool | ((context: Context) => Tool | Tool[] | null | undefined)): void;
  registerCommand(command: Command): void;
  registerHttpRoute(route: Route): void;
  registerGatewayMethod(name: string, handler: (call: MethodCall) => unknown): void;
  registerService(service: Service): void;
  registerChannel(channel: Channel): void;
  on<Name extends keyof Hooks>(
    name: Name,
    handler: (event: Hooks[Name][0], context: Context) => Maybe<Hooks[Name][1]>,
    options?: { priority?: number },
  ): void;
  runtime: {
    /** Asks a model, within the budget. */
    llm: { complete(request: Completion): Promise<{ text: string; provider: string; model: string }> };
    state: { resolveStateDir(): string; openKeyedStore<T>(options: { namespace: string; maxEntries?: number }): Store<T> };
    events: { onAgentEvent(listener: (event: AgentEvent) => void): void };
  };
}
