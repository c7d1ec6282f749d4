import { when } from "../format";
import { Choice, Field, Form, type Value } from "../forms";
import { call, ownTokenName } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Row } from "../ui";
import { useShownOnce } from "./shown-once";

export function Devices() {
  const devices = useQuery("device.pair.list", {}, ["device.pair.requested", "device.pair.resolved"]);
  return (
    <Card title="Devices">
      <Loaded query={devices}>
        {({ pending, paired }) => (
          <List
            of={[...pending, ...paired].filter(({ role }) => role !== "node")}
            empty="No app is paired. One that connects with a key of its own waits here."
          >
            {(device) => (
              <Row
                key={"requestId" in device ? device.requestId : `${device.role} ${device.deviceId}`}
                title={device.displayName || device.deviceId.slice(0, 12)}
                detail={[device.remoteIp, "requestId" in device && `code ${device.requestId}`, device.scopes.join(", ")]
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

export function Tokens({ roles, nameOf }: { roles: string[]; nameOf(user: string): string }) {
  const tokens = useQuery("tokens.list", {});
  const [issued, show] = useShownOnce("tokens");
  async function issue(value: Value) {
    const { name, token } = await call("tokens.create", { name: value("name"), role: value("role") });
    show({ title: `The token ${name}. Copy it now, since it is not shown again.`, text: token });
  }
  return (
    <Card title="Browsers and API tokens">
      <Loaded query={tokens}>
        {(list) => (
          <List of={list} empty="No token has been issued.">
            {({ name, role, createdAt, person }) => (
              <Row
                key={name}
                title={person?.user ? `A browser of ${nameOf(person.user)}` : name}
                detail={[name === ownTokenName() && "This browser", person?.user && name, `Issued ${when(createdAt)}`]
                  .filter(Boolean)
                  .join(" · ")}
              >
                <Badge text={role || "its channel is off"} />
                <Action ask={`Revoke ${name}?`} run={() => call("tokens.revoke", { name })}>
                  Revoke
                </Action>
              </Row>
            )}
          </List>
        )}
      </Loaded>
      <Form id="token" submit="Issue a token" initial={{ role: "member" }} run={issue}>
        <Field label="Token's name" name="name" hint="my-script" />
        <Choice label="Token's role" name="role" options={roles} />
      </Form>
      {issued}
    </Card>
  );
}
