import { useState } from "preact/hooks";
import type { Result } from "../api";
import { readDraft } from "../drafts";
import { cost, route, when } from "../format";
import { Choice, Field, Form, type Value } from "../forms";
import { call, me } from "../gateway";
import { messageOf, reloadQueries, useQuery, useRedraw } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row, Select, toast } from "../ui";
import { Devices, Tokens } from "./devices";
import { useShownOnce } from "./shown-once";

type Roster = Result<"people.list">;

const mayOwn = (name: string) => `Make ${name} an owner? Owners can read every conversation, and run commands on Chela's machine.`;

function Asker({ pairing: { channel, sender, name, code }, roles }: { pairing: Result<"pairing.list">[number]; roles: string[] }) {
  const [role, setRole] = useState("member");
  return (
    <Row title={name || sender} detail={`${channel}:${sender} · waits with the code ${code}`}>
      <Select label={`Role of ${name || sender}`} value={role} options={roles} onPick={setRole} />
      <Action
        primary
        ask={role === "owner" ? mayOwn(name || sender) : undefined}
        run={() => call("pairing.approve", { channel, code, role })}
      >
        Let in
      </Action>
      <Action run={() => call("pairing.revoke", { channel, code })}>Turn away</Action>
    </Row>
  );
}

function Person({ person, roles, spent }: { person: Roster["people"][number]; roles: string[]; spent?: string }) {
  const { user, users, name, role, zone, chats, inConfig } = person;
  const [renaming, setRenaming] = useState(readDraft(`form.name.${user}`) !== undefined);
  const redraw = useRedraw();
  const self = users.includes(me?.user ?? "");
  async function setRole(role: string) {
    if (role !== "owner" || confirm(mayOwn(name))) {
      await call("people.change", { person: user, role }).then(toast, (error) => toast(messageOf(error), true));
    }
    // The picker goes back to the role that holds, unless that has changed.
    redraw();
    reloadQueries();
  }
  async function rename(value: Value) {
    await call("people.change", { person: user, name: value("name") });
    setRenaming(false);
  }
  if (renaming) {
    return (
      <li>
        <Form id={`name.${user}`} submit="Save" run={rename} cancel={() => setRenaming(false)}>
          <Field label={`New name of ${name}`} name="name" />
        </Form>
      </li>
    );
  }
  return (
    <Row
      title={self ? `${name} (you)` : name}
      detail={
        <>
          {[zone ?? "No time zone set", chats.join(", "), spent].filter(Boolean).join(" · ")}
          {inConfig && (
            <>
              {" · "}let in by the <a href={route("settings", "channels")}>settings</a>
            </>
          )}
        </>
      }
    >
      {inConfig || self ? (
        <Badge text={role} />
      ) : (
        <>
          <Select label={`Role of ${name}`} value={role} options={[...new Set([...roles, role])]} onPick={setRole} />
          <Action ask={`Shut ${name} out?`} run={() => call("people.remove", { person: user })}>
            Shut out
          </Action>
        </>
      )}
      <Action icon="edit" run={() => setRenaming(true)}>{`Rename ${name}`}</Action>
    </Row>
  );
}

function Household({ people, roles }: Roster) {
  const pairings = useQuery("pairing.list", {}).data ?? [];
  const usage = useQuery("usage.cost", { by: "user", days: 30 }).data?.rows;
  const waiting = pairings.filter(({ role }) => !role);
  const unreachable = pairings.filter(
    ({ role, channel, sender }) => role && !people.some(({ chats }) => chats.includes(`${channel}:${sender}`)),
  );
  function spentBy(users: string[]) {
    const [first, ...rest] = usage?.filter(({ key }) => users.includes(key)) ?? [];
    if (!first) return usage && "nothing spent in 30 days";
    const sum = (key: "dollars" | "unpricedTokens") => rest.reduce((total, row) => total + row[key], first[key]);
    return `${cost({ ...first, dollars: sum("dollars"), unpricedTokens: sum("unpricedTokens") })} in 30 days`;
  }
  return (
    <>
      {waiting.length > 0 && (
        <Card title="Asking to be let in">
          <List of={waiting} empty="">
            {(pairing) => <Asker key={pairing.code} pairing={pairing} roles={roles} />}
          </List>
        </Card>
      )}
      <Card title="The household">
        <List of={people} empty="Nobody has a chat with Chela yet. Whoever writes to your bot appears here, or invite someone below.">
          {(person) => <Person key={person.user} person={person} roles={roles} spent={spentBy(person.users)} />}
        </List>
        {unreachable.length > 0 && (
          <List of={unreachable} empty="">
            {({ channel, sender, name, code, role }) => (
              <Row key={code} title={name || sender} detail={`${channel}:${sender} · let in as ${role}, but has no direct chat now`}>
                <Action ask={`Shut ${name || sender} out?`} run={() => call("pairing.revoke", { channel, code })}>
                  Shut out
                </Action>
              </Row>
            )}
          </List>
        )}
      </Card>
    </>
  );
}

function Invitations({ invitations, roles }: Roster) {
  const [made, show] = useShownOnce("invitations");
  async function invite(value: Value) {
    const text = await call("people.invite", { name: value("name"), role: value("role") });
    // It is written in Markdown, and is passed on as plain text.
    show({ title: `Send this to ${value("name")}. It is not shown again.`, text: text.replace(/`|<(?=http)|>(?= and)/g, "") });
  }
  return (
    <Card title="Invitations">
      {invitations.length > 0 && (
        <List of={invitations} empty="">
          {({ name, role, expiresAtMs = 0 }) => (
            <Row key={name} title={name} detail={`Invited as ${role}, until ${when(expiresAtMs)}`}>
              <Action run={() => call("people.remove", { person: name })}>Withdraw</Action>
            </Row>
          )}
        </List>
      )}
      <Form id="invitation" submit="Invite" initial={{ role: "member" }} run={invite}>
        <Field label="Whom to invite" name="name" hint="Grandma" />
        <Choice label="Their role" name="role" options={roles} />
      </Form>
      {made}
    </Card>
  );
}

export function People() {
  return (
    <Page title="People" intro="Who may talk to Chela, in which role, and from which devices.">
      <Loaded query={useQuery("people.list", {})}>
        {(roster) => (
          <>
            <Household {...roster} />
            <Invitations {...roster} />
            <Devices />
            <Tokens roles={roster.roles} nameOf={(user) => roster.people.find(({ users }) => users.includes(user))?.name ?? user} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
