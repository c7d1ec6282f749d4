// The part of docs/methods.md and of the events that the dashboard uses.

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type Usage = { input: number; output: number; cacheRead: number; cacheWrite: number };
export type Spend = { calls: number; tokens: Usage; dollars: number; unpricedTokens: number };
export type Call = { id: string; name: string; args: string };
export type Message = {
  role: string;
  text?: string;
  images?: { mimeType: string; data: string }[];
  thoughts?: { text?: string }[];
  calls?: Call[];
  author?: { provider?: string; model?: string };
  callId?: string;
  toolName?: string;
  failed?: boolean;
  millis?: number;
};
export type Entry = { id: number; run_id: string; message: Message; time: string };
export type Result = { run_id: string; status: string; text: string };
export type Session = {
  key: string;
  agentId: string;
  user: string;
  label?: string;
  derivedTitle?: string;
  updatedAt: number;
  modelProvider: string;
  model: string;
};
export type Approval = {
  id: string;
  session_id: string;
  tool: string;
  user: string;
  needs: { action: string; grant?: string; lasting?: boolean; afterUntrusted?: boolean }[];
};
export type Run = {
  seq: number;
  runId: string;
  session: string;
  status: string;
  message: string;
  reply: string;
  usage: Usage;
  acceptedAt: string;
  endedAt?: string;
};
export type Step = {
  kind: string;
  time: string;
  title: string;
  millis?: number;
  input?: string;
  detail?: string;
  failed?: boolean;
  spend?: Spend;
  retry?: number;
};
export type Undelivered = {
  id: number;
  runId: string;
  to: string;
  text: string;
  error?: string;
  failed: boolean;
  canRetry: boolean;
  time: string;
};
export type Cap = { kind: string; limit: number; used: number };
export type When = { kind: string; at?: string; everyMs?: number; expr?: string; tz?: string };
export type Payload = { kind: string; text?: string; message?: string; command?: string; workflow?: string };
export type Job = {
  id: string;
  name?: string;
  enabled?: boolean;
  schedule: When;
  payload: Payload;
  state: { nextRunAtMs?: number; lastRunAtMs?: number; lastRunStatus?: string; lastError?: string };
};
export type Model = {
  id: string;
  provider: string;
  problem?: string;
  keys?: { problem?: string; detail?: string; probeMillis?: number }[];
};
export type Device = { deviceId: string; displayName?: string; remoteIp?: string; scopes: string[] };
export type Service = { name: string; intro: string; fields: { key: string; label: string; secret: boolean; optional: boolean }[] };
export type Schema = {
  type?: string | string[];
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  enum?: string[];
  default?: Json;
  writeOnly?: boolean;
  minimum?: number;
  maximum?: number;
};
export type Status = {
  agents: { id: string; model: string }[];
  channels: { channel: string; account: string; stopped: boolean; lastMessageAt?: string; lastError?: string; lastErrorAt?: string }[];
  problems: string[];
  activity: {
    stuck: { where: string; since: string; doing: string }[];
    dropped: { at: string; kind: string; where: string; reason: string }[];
  };
};

type None = Record<string, never>;
type Applied = { needsRestart: string[] };

/** Each method's parameters and result. */
export type Methods = {
  "activity.list": [{ status?: string; before?: number; limit: number }, { runs: Run[]; undelivered: Undelivered[] }];
  "activity.trace": [{ runId: string }, Run & { steps: Step[] }];
  "agent.run": [{ message: string; session_id: string; images: string[]; idempotency_key: string; wait: false; steer: boolean }, Result];
  "agent.wait": [{ run_id: string; timeout_ms: number }, Result];
  "agents.list": [None, { defaultId: string; agents: { id: string; name?: string; model: { primary: string } }[] }];
  "approvals.list": [None, Approval[]];
  "approvals.resolve": [{ id: string; verdict: "allowed" | "always" | "denied" }, unknown];
  "audit.list": [{ limit: number }, { seq: number; time: string; kind: string; who: string; what: string; why?: string }[]];
  "audit.verify": [None, { records: number; problem?: string }];
  "budget.set": [{ kind: string; limit: number }, Cap];
  "channels.check": [{ channel: string; values: Record<string, string> }, { name: string; problems?: string[] }];
  "chat.abort": [{ sessionKey: string }, unknown];
  "chat.history": [{ sessionKey: string; limit: number }, { sessionId?: string; openRunIds: string[] }];
  "commands.list": [None, { commands: { name: string; description: string }[] }];
  "config.get": [None, { path: string; raw: string; config: Json; hash: string; issues: { message: string }[] }];
  "config.patch": [{ raw: string; baseHash?: string }, Applied];
  "config.schema": [None, { schema: Schema }];
  "config.set": [{ raw: string; baseHash: string }, Applied];
  "cron.add": [{ name: string; schedule: When; payload: Payload }, Job];
  "cron.list": [{ includeDisabled: true; limit: number }, { jobs: Job[] }];
  "cron.remove": [{ id: string }, unknown];
  "cron.run": [{ id: string }, { ran?: boolean; reason?: string }];
  "cron.runs": [{ limit: number }, { entries: { jobId: string; runId: string; status: string; summary: string; runAtMs: number }[] }];
  "cron.update": [{ id: string; patch: { enabled: boolean } }, Job];
  "delivery.retry": [{ id: number }, unknown];
  "device.pair.approve": [{ requestId: string }, unknown];
  "device.pair.list": [
    None,
    { pending: (Device & { requestId: string })[]; paired: (Device & { lastSeenAtMs?: number; revoked: boolean })[] },
  ];
  "device.pair.reject": [{ requestId: string }, unknown];
  "device.pair.remove": [{ deviceId: string }, unknown];
  "grants.list": [None, { id: number; agent: string; action: string }[]];
  "grants.revoke": [{ id: number }, unknown];
  "logs.tail": [{ cursor?: number; limit: number }, { cursor: number; lines: string[]; reset: boolean }];
  "mcp.restart": [{ name: string }, unknown];
  "mcp.status": [None, { servers: { name: string; transport?: string; state: string; tools: string[]; lastError?: string }[] }];
  "memory.search": [{ agent: string; query: string }, { hits: { path: string; startLine: number; text: string }[]; degraded?: string }];
  "memory.set": [{ agent: string; path: string; base: string; text: string }, unknown];
  "models.list": [None, { models: Model[] }];
  "models.status": [{ probe: true }, { models: Model[] }];
  "pairing.approve": [{ channel: string; code: string; role: string }, unknown];
  "pairing.list": [None, { channel: string; sender: string; name: string; code: string; role?: string }[]];
  "pairing.revoke": [{ channel: string; code: string }, unknown];
  "plugins.list": [None, { id: string; version: string; description: string; state: string; error?: string; adds: string[] }[]];
  "policy.explain": [{ role: string }, { tools: { name: string; removedBy?: { step: string; reason: string } }[] }];
  "resources.list": [{ agentId: string }, { uri: string; name: string }[]];
  "resources.read": [{ agentId: string; uri: string }, { text: string }];
  "sandbox.check": [
    None,
    { level: string; refused?: string; fix?: string; checks: { name: string; ok: boolean; detail?: string; fix?: string }[] },
  ];
  "sessions.delete": [{ key: string }, unknown];
  "sessions.describe": [{ key: string }, { session: Session | null }];
  "sessions.history": [{ key: string; before?: number; limit: number }, { entries: Entry[] }];
  "sessions.list": [{ limit: number; includeDerivedTitles: true; search?: string }, { sessions: Session[] }];
  "sessions.patch": [{ key: string; label?: string | null; model?: string }, unknown];
  "sessions.search": [{ query: string }, { session: string; entry: number; time: string; excerpt: string }[]];
  "sessions.subscribe": [None, unknown];
  "setup.options": [None, { vendors: { name: string; model: string; hasKey: boolean }[]; channels: Service[] }];
  "skills.status": [
    { agentId: string },
    {
      skills: {
        name: string;
        skillKey: string;
        description: string;
        source: string;
        eligible: boolean;
        disabled: boolean;
        reason?: string;
      }[];
    },
  ];
  status: [None, Status];
  "tokens.create": [{ name: string; role: string }, { token: string }];
  "tokens.list": [None, { name: string; role: string; createdAt: string }[]];
  "tokens.revoke": [{ name: string }, unknown];
  "usage.cost": [{ by: string; days: number }, { since: string; rows: (Spend & { key: string })[]; caps: Cap[] }];
};

export type Events = {
  /** The dashboard's own: a connection has been made, and what it missed must be read. */
  connected: unknown;
  agent: { runId: string; sessionKey: string; stream: string; data: { phase?: string; text?: string; name?: string } };
  chat: {
    runId: string;
    sessionKey: string;
    state: string;
    deltaText?: string;
    replace?: boolean;
    message?: { content: { text?: string }[] };
    errorMessage?: string;
  };
  cron: unknown;
  "sessions.changed": { sessionKey: string; reason: string };
  "exec.approval.requested": unknown;
  "exec.approval.resolved": unknown;
  "device.pair.requested": unknown;
  "device.pair.resolved": unknown;
};
