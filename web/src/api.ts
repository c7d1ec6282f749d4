// The dashboard's names for the types that are generated from the gateway's.
import type * as generated from "./api.gen";

export type { Json, Methods } from "./api.gen";

export type Params<Name extends keyof generated.Methods> = generated.Methods[Name]["params"];
export type Result<Name extends keyof generated.Methods> = generated.Methods[Name]["result"];

export type Events = generated.Events & {
  /** The dashboard's own: a connection has been made, and what it missed must be read. */
  connected: unknown;
};

export type Approval = Result<"approvals.list">[number];
export type Entry = Result<"sessions.history">["entries"][number];
export type Shown = NonNullable<Entry["shown"]>;
export type Question = Result<"sessions.history">["choices"][number];
export type Message = Entry["message"];
export type Call = NonNullable<Message["calls"]>[number];
export type Session = Result<"sessions.list">["sessions"][number];
export type Run = Result<"activity.list">["runs"][number];
export type Step = Result<"activity.trace">["steps"][number];
export type Spend = NonNullable<Step["spend"]>;
export type Usage = Spend["tokens"];
export type Cap = Result<"budget.set">;
export type Job = Result<"cron.list">["jobs"][number];
export type JobRun = Result<"cron.runs">["entries"][number];
export type Service = Result<"setup.options">["channels"][number];
export type Schema = generated.JsonschemaSchema;
