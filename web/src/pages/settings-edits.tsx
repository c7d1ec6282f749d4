// The edits of the settings' forms that have not been saved, and what saves them.
import type { Json } from "../api";
import { type Change, patchConfig, valueAt } from "../config";
import { readDraft, useDraft } from "../drafts";
import { call } from "../gateway";
import { Action } from "../ui";
import { idOf, isSecret, parsed, type Setting, textOf } from "./settings-fields";

/** An edit keeps the value that it began from, so that it cannot undo another's change. No text removes the key. */
type Edit = { path: string[]; type?: string; text: string; was: string; secret: boolean };
type Edits = Record<string, Edit>;

const [openKey, secretKey] = ["settings", "settings.secrets"];
const drafted = (): Edits => ({ ...readDraft<Edits>(openKey), ...readDraft<Edits>(secretKey) });
const presentText = (config: Json, edit: Edit) => textOf(valueAt(config, edit.path));

export function useEdits() {
  const [, setOpen] = useDraft<Edits>(openKey);
  const [, setSecrets] = useDraft<Edits>(secretKey, true);

  function put(id: string, edit?: Edit) {
    const all = Object.entries({ ...drafted(), [id]: edit });
    const those = (secret: boolean) => {
      const found = all.filter(([, other]) => other && (other.secret && other.text !== "") === secret);
      return found.length ? (Object.fromEntries(found) as Edits) : undefined;
    };
    setOpen(those(false));
    setSecrets(those(true));
  }

  /** Undefined takes the edit back. */
  function edit(setting: Setting, text?: string) {
    const { path, schema, value } = setting;
    const was = drafted()[idOf(setting)]?.was ?? textOf(value);
    const type = typeof schema.type === "string" ? schema.type : undefined;
    put(idOf(setting), text === undefined || text === textOf(value) ? undefined : { path, type, text, was, secret: isSecret(setting) });
  }

  return { all: drafted(), put, edit };
}

/** Returns the present lines, with those that an edit has added and without those that it has taken out. */
function merged({ text, was }: Edit, present: string) {
  const [mine, before, theirs] = [text, was, present].map((list) => new Set(list.split("\n").map((line) => line.trim())));
  const stays = (line: string) => line !== "" && (!before?.has(line) || (mine?.has(line) && theirs?.has(line)));
  return [...new Set([...(theirs ?? []), ...(mine ?? [])])].filter(stays).join("\n");
}

/** A key that is set would go to a new address beside it, unless it is replaced too. */
function keysSentElsewhere(config: Json, edits: Edit[], settings: Setting[]) {
  const moved = edits.filter(({ path, text }) => text && /(url|root|server|host|endpoint)$/i.test(path.at(-1) ?? ""));
  return settings
    .filter((setting) => isSecret(setting) && valueAt(config, setting.path))
    .map(idOf)
    .filter((id) => moved.some(({ path }) => id.startsWith(`${path.slice(0, -1).join(".")}.`)))
    .filter((id) => !edits.some(({ path }) => path.join(".") === id));
}

/** A secret that was removed may still be set, and an included file's list is joined to this one. */
function isOverruled({ secret, type, text }: Edit, present: string) {
  return secret ? !text && !!present : type === "array" && !!text.trim() && textOf(parsed(type, text)) !== present;
}

export function Unsaved({ edits, config, settings }: { edits: ReturnType<typeof useEdits>; config: Json; settings: Setting[] }) {
  const all = Object.entries(edits.all);
  const overtaken = (now: Json) => all.filter(([, edit]) => presentText(now, edit) !== edit.was);
  async function save() {
    const now = await call("config.get", {});
    const [stale] = overtaken(now.config);
    if (stale) throw new Error(`Nothing was saved: ${stale[0]} has been changed elsewhere. Choose what to keep, and save again.`);
    const list = all.map(([, edit]) => edit);
    const sent = keysSentElsewhere(now.config, list, settings);
    if (sent.length && !confirm(`The new address will be sent ${sent.join(" and ")}. Save all the same?`)) return;
    const said = await patchConfig(
      list.map((edit): Change => [edit.path, parsed(edit.type, edit.text)]),
      now.hash,
    );
    const after = (await call("config.get", {})).config;
    for (const [id, saved] of all) {
      // What has been typed meanwhile goes on from the saved value.
      const typed = drafted()[id];
      edits.put(id, typed && typed.text !== saved.text ? { ...typed, was: presentText(after, typed) } : undefined);
    }
    const [left] = all.filter(([, edit]) => isOverruled(edit, presentText(after, edit)));
    if (left) throw new Error(`Saved, but a variable or an included file also sets ${left[0]}, so it is not as you wrote it.`);
    return said;
  }
  function discard() {
    for (const [id] of all) edits.put(id);
  }
  if (!all.length) return null;
  return (
    <div class="card stack unsaved">
      {overtaken(config).map(([id, edit]) => {
        const was = presentText(config, edit);
        const both = edit.type === "array";
        return (
          <div key={id} class="tools">
            <p class="bad conflict">
              {id} has been changed elsewhere{edit.secret ? "." : `, to: ${was.replaceAll("\n", ", ") || "nothing"}`}
            </p>
            <Action run={() => edits.put(id)}>Use theirs</Action>
            <Action run={() => edits.put(id, { ...edit, was, text: both ? merged(edit, was) : edit.text })}>
              {both ? "Keep both" : "Keep mine"}
            </Action>
          </div>
        );
      })}
      <div class="tools">
        <span class="spacer">{all.length === 1 ? "1 change" : `${all.length} changes`}</span>
        <Action run={discard} ask="Discard what you have changed?">
          Discard
        </Action>
        <Action primary run={save}>
          Save changes
        </Action>
      </div>
    </div>
  );
}
