// What one session looks like now: its stored history, and what is not stored yet.
import type { Entry, Events, Question, Result, Shown } from "../api";
import { readDraft, writeDraft } from "../drafts";
import { randomId } from "../format";
import { call, link, on } from "../gateway";
import { coalesce, keepLive, messageOf } from "../hooks";
import { encodeFile } from "./attachments";

const pageSize = 80;
/** At most this many entries are in the page, however many have been read. */
const windowSize = 240;

/** A message that history does not have yet. It was sent after the entry `after`. */
type Sent = { run: string; shown: Shown; after: number; steers: boolean };
/** A place in the past: a conversation, and perhaps one of its entries. */
export type Past = { conversationId: string; entry?: number };
/** A reply that history never gets, such as a command's or an error. */
export type Aside = { run: string; asked?: Shown; text: string; failed: boolean; after: number };

export class Conversation {
  entries: Entry[] = [];
  sent: Sent[] = [];
  asides: Aside[] = [];
  questions: Question[] = [];
  /** The reply so far, and the run that writes it. */
  live = { run: "", text: "" };
  notice = "";
  busy = false;
  loaded = false;
  hasEarlier = false;
  hasLater = false;
  error = "";
  /** How many of the newest entries lie below the window. */
  below = 0;
  private id?: string;
  /** Text that is complete, and is shown until history has been read again. */
  private settled = "";

  /** With `past`, it shows that place, and stays there. */
  constructor(
    readonly key: string,
    private changed: () => void,
    readonly past?: Past,
  ) {}

  get shown() {
    const end = this.entries.length - this.below;
    return this.entries.slice(Math.max(0, end - windowSize), end);
  }

  get canGoBack() {
    return this.hasEarlier || this.entries.length - this.below > windowSize;
  }

  get reply() {
    return this.live.text || this.settled;
  }

  private get lastId() {
    return this.entries.at(-1)?.id ?? 0;
  }

  /** Follows the gateway until the returned function is called. */
  watch() {
    this.refresh();
    const stops = [
      on("connected", () => {
        this.live = { run: "", text: "" }; // The gateway sends the text of running turns again.
        this.refresh();
      }),
      // A server's question, and a message that is queued elsewhere, come with no event.
      keepLive(() => this.busy && this.refresh()),
      on("sessions.changed", (event) => event.sessionKey === this.key && this.refresh()),
      on("agent", (event) => event.sessionKey === this.key && this.onAgent(event)),
      on("chat", (event) => event.sessionKey === this.key && this.onChat(event)),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }

  private onAgent({ runId, stream, data }: Events["agent"]) {
    if (stream === "assistant") return;
    if (stream === "notice") this.notice = data.text ?? "";
    if (runId === this.live.run) this.settle();
    this.refresh();
  }

  private onChat(event: Events["chat"]) {
    const text = event.message?.content.map((part) => part.text ?? "").join("") ?? "";
    if (event.state === "delta") {
      // An approval's question is for clients that cannot show it as a card.
      if (!event.approvalId) this.live = { run: event.runId, text };
      this.notice = "";
      return this.changed();
    }
    if (event.runId === this.live.run) this.settle();
    if (event.state === "error" && !this.sent.some((sent) => sent.run === event.runId)) {
      this.addAside({ run: event.runId, text: event.errorMessage ?? "", failed: true, after: this.lastId });
    }
    this.refresh();
  }

  private addAside(aside: Aside) {
    this.asides = [...this.asides.filter((other) => other.run !== aside.run), aside];
  }

  private settle() {
    this.settled = this.live.text || this.settled;
    this.live = { run: "", text: "" };
  }

  refresh = coalesce(async () => {
    if (link.state !== "online") return;
    try {
      await (this.past ? this.readPast(this.past) : this.read());
      this.error = "";
    } catch (error) {
      if (link.state === "online") this.error = messageOf(error);
    }
    this.changed();
  });

  private page = async (part: { before?: number; after?: number }) =>
    (await call("sessions.history", { key: this.key, conversationId: this.past?.conversationId, limit: pageSize, ...part })).entries;

  private async readPast({ entry }: Past) {
    if (this.loaded) return;
    const [before, after] = await Promise.all([this.page({ before: entry && entry + 1 }), entry ? this.page({ after: entry }) : []]);
    [this.entries, this.loaded] = [[...before, ...after], true];
    [this.hasEarlier, this.hasLater] = [before.length === pageSize, after.length === pageSize];
  }

  private async read() {
    const settled = this.settled;
    // Results come first, so that history has all that an ended run wrote.
    const results = await Promise.all(
      this.sent.slice(0, 20).map((sent) => call("agent.wait", { run_id: sent.run, timeout_ms: 1 }).catch(() => undefined)),
    );
    const exists = (await call("sessions.describe", { key: this.key })).session;
    const history = exists ? await call("sessions.history", { key: this.key, limit: pageSize }) : undefined;
    const [id, page, open] = [history?.conversationId, history?.entries ?? [], history?.open ?? []];
    const joint = id === this.id ? this.entries.findIndex((entry) => entry.id === page[0]?.id) : -1;
    if (joint < 0) {
      if (this.id && id !== this.id) this.asides = [];
      [this.entries, this.below, this.hasEarlier] = [page, 0, page.length === pageSize];
    } else {
      const added = page.filter((entry) => entry.id > this.lastId);
      this.entries = [...this.entries, ...added];
      if (this.below) this.below += added.length;
    }
    [this.id, this.busy, this.loaded, this.questions] = [id, open.length > 0, true, history?.choices ?? []];
    // What waits may have been sent before a reload, or from elsewhere.
    for (const { runId: run, status, steers = false, ...shown } of open) {
      if ((shown.text || shown.files) && !this.sent.some((sent) => sent.run === run)) {
        this.sent = [...this.sent, { run, shown, steers, after: status === "queued" ? this.lastId : 0 }];
      }
    }
    if (this.settled === settled) this.settled = "";
    if (!this.busy) this.notice = "";
    for (const result of results) if (result) this.conclude(result);
  }

  /** Reports whether history has a message. One that joined another is stored under that turn. */
  has(sent: Sent) {
    return this.entries.some(
      ({ id, run_id, message, shown }) =>
        message.role === "user" &&
        (run_id === sent.run || (id > sent.after && !!shown?.text?.concat("\n\n").includes(`${sent.shown.text}\n\n`))),
    );
  }

  private conclude({ run_id: run, status, text }: Result<"agent.wait">) {
    const sent = this.sent.find((other) => other.run === run);
    if (!sent || !["ok", "error", "stopped"].includes(status)) return;
    this.sent = this.sent.filter((other) => other !== sent);
    const asked = this.has(sent) ? undefined : sent.shown;
    if (asked || status === "error") {
      this.addAside({ run, asked, text: status === "stopped" ? "Stopped." : text, failed: status === "error", after: this.lastId });
    }
  }

  /** Sending the same again after a lost connection or a reload does not run it twice. */
  async send(text: string, files: File[], steers: boolean) {
    const [draft, content] = [`unconfirmed.${this.key}`, JSON.stringify([text, files.map(({ name, size }) => [name, size])])];
    const earlier = readDraft<{ id: string; content: string }>(draft);
    const attempt = earlier?.content === content ? earlier : { id: randomId(), content };
    writeDraft(draft, attempt);
    const after = this.lastId;
    const { run_id: run } = await call("agent.run", {
      message: text,
      session_id: this.key,
      files: await Promise.all(files.map(encodeFile)),
      idempotency_key: attempt.id,
      wait: false,
      steer: steers,
      browser: true,
    });
    writeDraft(draft, undefined);
    const shown = { text, files: files.map(({ name }) => ({ name, path: "" })) };
    this.sent = [...this.sent.filter((other) => other.run !== run), { run, shown, after, steers }];
    this.below = 0;
    this.changed();
    this.refresh();
  }

  /** Presses a button of a question. Its answer, unlike a message, is not shown as one. */
  async press(command: string) {
    const { status, text } = await call("agent.run", { message: command, session_id: this.key, wait: false, browser: true });
    await this.refresh();
    if (status === "error") throw new Error(text);
  }

  earlier = coalesce(async () => {
    const first = this.entries[0];
    if (first && this.hasEarlier && this.entries.length - this.below <= windowSize) {
      const page = await this.page({ before: first.id }).catch(() => undefined);
      if (!page || this.entries[0] !== first) return;
      [this.entries, this.hasEarlier] = [[...page, ...this.entries], page.length === pageSize];
    }
    this.move(Math.min(this.below + pageSize, this.entries.length - windowSize));
  });

  later = coalesce(async () => {
    if (this.hasLater && !this.below) {
      const page = await this.page({ after: this.lastId }).catch(() => undefined);
      if (!page) return;
      [this.entries, this.hasLater] = [[...this.entries, ...page], page.length === pageSize];
    }
    this.move(this.below - pageSize);
  });

  move(below: number) {
    this.below = Math.max(0, below);
    this.changed();
  }
}
