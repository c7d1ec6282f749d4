import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { readDraft, useDraft, useFileDraft } from "../drafts";
import { route } from "../format";
import { call } from "../gateway";
import { messageOf, useQuery } from "../hooks";
import { Icon } from "../icons";
import { Action, Problem } from "../ui";
import { whyNot } from "./attachments";
import type { Conversation } from "./conversation";
import { useRecorder } from "./recorder";

const touch = matchMedia("(pointer: coarse)").matches;

export function Composer({ conversation: c }: { conversation: Conversation }) {
  const [text = "", setDraft] = useDraft<string>(`chat.${c.key}`);
  const setText = (typed: string) => setDraft(typed || undefined);
  const [files, changeFiles] = useFileDraft(c.key);
  const microphone = useRecorder((file) => attach([file]));
  const [error, setError] = useState("");
  const sending = useRef(false);
  const input = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const commands = useQuery("commands.list", /^\/\S*$/.test(text) ? {} : null, "once").data?.commands.filter(({ name }) =>
    `/${name}`.startsWith(text),
  );
  const filled = text.trim() !== "" || files.length > 0;

  useLayoutEffect(() => {
    if (!input.current) return;
    input.current.style.height = "auto";
    input.current.style.height = `${input.current.scrollHeight}px`;
  }, [text]);
  useLayoutEffect(() => {
    if (!touch && !c.past) input.current?.focus();
  }, []);

  async function attach(added: File[]) {
    const refusals: string[] = [];
    await changeFiles((before) => {
      const all = [...before];
      for (const file of added) {
        const why = whyNot(file, all);
        if (why) refusals.push(`${file.name} was left out: ${why}`);
        else all.push(file);
      }
      return all;
    });
    setError(refusals.join("\n"));
  }

  async function send(steers: boolean) {
    if (!filled || sending.current) return;
    sending.current = true;
    try {
      await c.send(text.trim(), files, steers);
      // What has been typed or attached meanwhile stays.
      const now = readDraft<string>(`chat.${c.key}`) ?? "";
      setText(now.startsWith(text) ? now.slice(text.length) : now);
      changeFiles((all) => all.filter((file) => !files.includes(file)));
      setError("");
      if (c.past) location.hash = route("chat", c.key);
    } catch (failure) {
      setError(messageOf(failure));
    }
    sending.current = false;
  }

  function complete(name: string) {
    setText(`/${name} `);
    input.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && !touch) send(event.ctrlKey || event.metaKey);
    else if (event.key === "Tab" && !event.shiftKey && commands?.[0]) complete(commands[0].name);
    else return;
    event.preventDefault();
  }

  function take(event: Event, data: DataTransfer | null) {
    if (!data?.files.length) return;
    event.preventDefault();
    attach([...data.files]);
  }

  return (
    <div class="composer column">
      <Problem text={error} />
      {!!commands?.length && (
        <div class="commands">
          {commands.slice(0, 6).map(({ name, description }) => (
            <button type="button" class="quiet" key={name} onClick={() => complete(name)}>
              <b>/{name}</b> <span class="gist">{description}</span>
            </button>
          ))}
        </div>
      )}
      <div class="box">
        {files.length > 0 && (
          <div class="tools">
            {files.map((file) => (
              <button
                type="button"
                key={file}
                aria-label={`Remove ${file.name}`}
                onClick={() => changeFiles((all) => all.filter((other) => other !== file))}
              >
                <span class="gist">{file.name}</span> <Icon name="close" />
              </button>
            ))}
          </div>
        )}
        <textarea
          ref={input}
          rows={1}
          aria-label="Message"
          placeholder={c.busy ? "Queue a message, or steer this turn" : "Ask anything, or type / for commands"}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKeyDown}
          onPaste={(event) => take(event, event.clipboardData)}
          onDrop={(event) => take(event, event.dataTransfer)}
        />
        <div class="tools">
          <input
            ref={chooser}
            type="file"
            multiple
            hidden
            onChange={({ currentTarget: field }) => {
              attach([...(field.files ?? [])]);
              field.value = "";
            }}
          />
          <Action icon="plus" run={() => chooser.current?.click()}>
            Attach a file
          </Action>
          {microphone.toggle && !microphone.recording && (
            <Action icon="microphone" run={microphone.toggle}>
              Record
            </Action>
          )}
          {microphone.toggle && microphone.recording && <Action run={microphone.toggle}>End the recording</Action>}
          <span class="spacer" />
          {c.busy && filled && <Action run={() => send(true)}>Steer</Action>}
          {c.busy && (
            <Action primary={!filled} icon="stop" run={() => call("chat.abort", { sessionKey: c.key, keepQueued: true })}>
              Stop
            </Action>
          )}
          {(!c.busy || filled) && (
            <Action primary icon="send" run={() => send(false)}>
              Send
            </Action>
          )}
        </div>
      </div>
    </div>
  );
}
