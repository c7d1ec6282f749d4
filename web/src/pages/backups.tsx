import { useState } from "preact/hooks";
import type { Result } from "../api";
import { bytes, capital, route, when } from "../format";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { useUnread } from "../presses";
import { Action, Badge, Card, List, Loaded, Page, Problem, Row } from "../ui";

type Listing = Result<"backup.list">;
type Backup = Listing["backups"][number];
type Omissions = Listing["automatic"]["leftOut"];

const leftOut = (omitted: Omissions) => (omitted?.count ? `Left out: ${omitted.count}, such as ${omitted.examples[0]}.` : "");

function Automatic({ status }: { status: Listing["automatic"] }) {
  const next =
    status.dueAt && (new Date(status.dueAt) > new Date() ? `The next is due ${when(status.dueAt)}.` : "The next is due shortly.");
  const last = status.madeAt ? `The last was made ${when(status.madeAt)}, and passed a trial restore.` : "None has been made yet.";
  return (
    <Card title="Automatic backups" tools={<a href={route("settings", "backup")}>Change</a>}>
      <ul class="rows">
        <Row
          title="On this machine"
          detail={[last, next, leftOut(status.leftOut), status.withoutDatabase && "They do not hold the Postgres database."]
            .filter(Boolean)
            .join(" ")}
          problem={status.error}
        >
          <Badge text={!status.enabled ? "off" : status.error ? "failed" : "on"} />
        </Row>
        <Row
          title="A copy on another disk"
          detail={status.copy ?? "There is none, so the backups would be lost with this disk."}
          problem={status.copyError}
        >
          <Badge text={status.copyError ? "failed" : status.copy ? "ok" : "none"} />
        </Row>
      </ul>
    </Card>
  );
}

function Outcome({ outcome }: { outcome: NonNullable<Listing["restore"]> }) {
  if (outcome.error) return <Problem text={`The restore asked for ${when(outcome.at)} failed: ${outcome.error}`} />;
  return (
    <Card title={`Restored the backup of ${when(outcome.from.createdAt)}`}>
      <div class="form">
        <p>To take that back, restore the newest backup that is marked “Before a restore”. {leftOut(outcome.leftOut)}</p>
        <p class="dim">The files that were replaced are in {outcome.aside}.</p>
        {Object.entries(outcome.workspaces).map(([agent, folder]) => (
          <p key={agent}>
            The workspace of {agent} lies outside Chela's folder, and is as it was. The backup's copy of it is in {folder}.
          </p>
        ))}
      </div>
    </Card>
  );
}

const reveal = (element: HTMLElement | null) => void element?.scrollIntoView({ block: "nearest" });

function Confirm({ backup, close }: { backup: Backup; close(): void }) {
  const unread = useUnread(backup.name);
  async function restore() {
    await call("backup.restore", { name: backup.name });
    return "The gateway restarts from the backup. This page comes back by itself.";
  }
  return (
    <li class="form" ref={reveal}>
      <p>
        <b>All that has happened since {when(backup.madeAt)} will be gone:</b> messages, memory, lists, reminders, files in the workspace,
        settings and keys. Who is let in, and which devices are paired, goes back too, and a reminder that has come since may come again.
      </p>
      <p>A backup of the present is made first, so you can come back. Chela then restarts, and you stay signed in.</p>
      <div class="tools">
        <Action primary disabled={unread} run={restore} after={close}>
          Restore and restart
        </Action>
        <Action run={close}>Cancel</Action>
      </div>
    </li>
  );
}

async function backUp() {
  const made = await call("backup.create", {});
  if (made.lost?.count)
    throw new Error(`The backup was made, but lacks ${made.lost.count} of your files, such as ${made.lost.examples[0]}.`);
  return `Backed up ${made.files} files in ${bytes(made.bytes)}.`;
}

export function Backups() {
  const [chosen, setChosen] = useState("");
  return (
    <Page
      title="Backups"
      intro="Each holds the conversations, memory, files, settings and keys of its moment."
      tools={
        <Action primary run={backUp}>
          Back up now
        </Action>
      }
    >
      <Loaded query={useQuery("backup.list", {})}>
        {({ automatic, backups, dir, noRestore, restore }) => (
          <>
            {restore && <Outcome outcome={restore} />}
            <Automatic status={automatic} />
            <Card title="Newest first" tools={<small class="dim">{dir}</small>}>
              <Problem text={noRestore} />
              <List of={backups} empty="There is no backup yet.">
                {(backup) => [
                  <Row
                    key={backup.name}
                    title={when(backup.madeAt)}
                    detail={`${capital(backup.kind)} · ${bytes(backup.bytes)} · ${backup.name}`}
                  >
                    {!noRestore && <Action run={() => setChosen(backup.name)}>Restore…</Action>}
                  </Row>,
                  chosen === backup.name && <Confirm key={`confirm ${backup.name}`} backup={backup} close={() => setChosen("")} />,
                ]}
              </List>
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
