import { useState } from "preact/hooks";
import type { Json } from "../api";
import { isTree, rolesOf, valueAt } from "../config";
import { route, when } from "../format";
import { Field, Form } from "../forms";
import { call, ownTokenName } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row, Select } from "../ui";

function Admit({ roles, admit, done }: { roles: string[]; admit(role: string): unknown; done(): void }) {
  const [role, setRole] = useState("member");
  return (
    <>
      <Select label="Role" value={role} options={roles} onPick={setRole} />
      <Action primary run={() => admit(role)} after={done}>
        Let in
      </Action>
    </>
  );
}

/** Lists the people whom the config gives a role, as [channel, id, role]. */
function namedIn(account: Json | undefined, channel: string): string[][] {
  const [roles, others] = [valueAt(account, ["userRoles"]), valueAt(account, ["accounts"])];
  return [
    ...Object.entries(isTree(roles) ? roles : {}).map(([id, role]) => [channel, id, String(role)]),
    ...Object.entries(isTree(others) ? others : {}).flatMap(([name, other]) => namedIn(other, `${channel}/${name}`)),
  ];
}

function Senders({ config }: { config?: Json }) {
  const pairings = useQuery("pairing.list", {});
  const channels = valueAt(config, ["channels"]);
  const named = Object.entries(isTree(channels) ? channels : {}).flatMap(([channel, account]) => namedIn(account, channel));
  return (
    <Card title="People" tools={<Action run={pairings.reload}>Refresh</Action>}>
      <Loaded query={pairings}>
        {(list) => (
          <List of={list} empty="Nobody has asked to be let in. Whoever writes to your bot gets a code, and appears here.">
            {({ channel, sender, name, code, role }) => (
              <Row key={code} title={name || sender} detail={`${channel}:${sender}${role ? "" : ` · waits with the code ${code}`}`}>
                {role ? (
                  <Badge text={role} />
                ) : (
                  <Admit
                    roles={rolesOf(config)}
                    admit={(as) => call("pairing.approve", { channel, code, role: as })}
                    done={pairings.reload}
                  />
                )}
                <Action
                  ask={role && `Shut ${name || sender} out?`}
                  run={() => call("pairing.revoke", { channel, code })}
                  after={pairings.reload}
                >
                  {role ? "Shut out" : "Turn away"}
                </Action>
              </Row>
            )}
          </List>
        )}
      </Loaded>
      {named.length > 0 && (
        <List of={named} empty="">
          {([channel, id, role = ""]) => (
            <Row
              key={`${channel}:${id}`}
              title={`${channel}:${id}`}
              detail={
                <>
                  Named in the <a href={route("settings", "channels")}>settings</a>
                </>
              }
            >
              <Badge text={role} />
            </Row>
          )}
        </List>
      )}
    </Card>
  );
}

function Devices() {
  const devices = useQuery("device.pair.list", {}, [
    "device.pair.requested",
    "device.pair.resolved",
    "node.pair.requested",
    "node.pair.resolved",
  ]);
  return (
    <Card title="Devices">
      <Loaded query={devices}>
        {({ pending, paired }) => (
          <List of={[...pending, ...paired]} empty="No app is paired. One that connects with a key of its own waits here.">
            {(device) => (
              <Row
                key={"requestId" in device ? device.requestId : `${device.role} ${device.deviceId}`}
                title={device.displayName || device.deviceId.slice(0, 12)}
                detail={[
                  device.remoteIp,
                  "requestId" in device && `code ${device.requestId}`,
                  device.offers ? `a node, to ${device.offers}` : device.scopes.join(", "),
                ]
                  .filter(Boolean)
                  .join(" · ")}
              >
                {"requestId" in device ? (
                  <>
                    <Action primary run={() => call("device.pair.approve", { requestId: device.requestId })}>
                      Pair
                    </Action>
                    <Action run={() => call("device.pair.reject", { requestId: device.requestId })}>Reject</Action>
                  </>
                ) : (
                  <>
                    <Badge text={device.revoked ? "revoked" : "paired"} />
                    <Action
                      ask="Lock this device out?"
                      run={() => call("device.pair.remove", { deviceId: device.deviceId, role: device.role })}
                      after={devices.reload}
                    >
                      Remove
                    </Action>
                  </>
                )}
              </Row>
            )}
          </List>
        )}
      </Loaded>
    </Card>
  );
}

function Tokens({ roles }: { roles: string[] }) {
  const tokens = useQuery("tokens.list", {});
  const [role, setRole] = useState("member");
  async function issue(value: (name: string) => string) {
    const { token } = await call("tokens.create", { name: value("name"), role });
    tokens.reload();
    return `Copy it now, since it is not shown again: ${token}`;
  }
  return (
    <Card title="Browsers and API tokens">
      <Loaded query={tokens}>
        {(list) => (
          <List of={list} empty="No token has been issued.">
            {({ name, role, createdAt }) => (
              <Row key={name} title={name} detail={`${name === ownTokenName() ? "This browser · " : ""}Issued ${when(createdAt)}`}>
                <Badge text={role} />
                <Action ask={`Revoke ${name}?`} run={() => call("tokens.revoke", { name })} after={tokens.reload}>
                  Revoke
                </Action>
              </Row>
            )}
          </List>
        )}
      </Loaded>
      <Form id="token" submit="Issue a token" run={issue}>
        <Field label="Name" name="name" hint="my-script" />
        <Select labelled label="Token's role" value={role} options={roles} onPick={setRole} />
      </Form>
    </Card>
  );
}

export function People() {
  const config = useQuery("config.get", {}).data?.config;
  return (
    <Page title="People and devices" intro="Who may talk to Chela, and in which role.">
      <Senders config={config} />
      <Devices />
      <Tokens roles={rolesOf(config)} />
    </Page>
  );
}
