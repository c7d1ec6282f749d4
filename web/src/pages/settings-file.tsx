import type { Result } from "../api";
import { savedNotice } from "../config";
import { readDraft, useDraft } from "../drafts";
import { Form } from "../forms";
import { call } from "../gateway";
import { Action, Card, Problem } from "../ui";

/** An edit keeps the hash that it began with, so that it cannot undo another's change. */
type Edit = { raw: string; baseHash: string };

const draftKey = "settings.file";

export function FileEditor({ config }: { config: Result<"config.get"> }) {
  // A secret may be typed anywhere in the file, so the draft is never stored.
  const [edit, setEdit] = useDraft<Edit>(draftKey, true);
  async function save() {
    if (!edit) return "Nothing has changed.";
    const { needsRestart } = await call("config.set", edit);
    if (readDraft(draftKey) === edit) setEdit(undefined);
    return savedNotice(needsRestart);
  }
  const discard = edit && (
    <Action ask="Discard what you have typed?" run={() => setEdit(undefined)}>
      Discard
    </Action>
  );
  return (
    <>
      <Card title="chela.json" tools={discard}>
        <Form id="config-file" submit="Save" run={save}>
          <textarea
            class="source wide"
            rows={20}
            spellcheck={false}
            autocapitalize="off"
            aria-label="chela.json"
            value={edit?.raw ?? config.raw}
            onInput={(event) => setEdit({ raw: event.currentTarget.value, baseHash: edit?.baseHash ?? config.hash })}
          />
          <p class="dim wide">
            A secret that you leave masked keeps its value, and a new one goes to .env. The last 20 versions are kept in {config.copies}.
          </p>
        </Form>
      </Card>
      {edit && edit.baseHash !== config.hash && (
        <Card title="The file as it is now">
          <div class="form">
            <Problem text="It has changed since you began. Copy what you need of it into your text, or discard your text." />
            <textarea class="source" rows={12} readOnly aria-label="The file as it is now" value={config.raw} />
            <div class="tools">
              <Action run={() => setEdit({ ...edit, baseHash: config.hash })}>Go on with my text</Action>
            </div>
          </div>
        </Card>
      )}
    </>
  );
}
