import type { Result } from "../api";
import { useDraft } from "../drafts";
import { when } from "../format";
import { Field, Form } from "../forms";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { useUnread } from "../presses";
import { Action, Badge, Card, List, Loaded, Page, Row } from "../ui";

type Pairings = Result<"node.pair.list">;

const Abilities = ({ intro, of }: { intro: string; of: string[] }) => (
  <>
    {intro}
    <ul class="abilities">
      {of.map((ability) => (
        <li key={ability}>{ability}</li>
      ))}
    </ul>
  </>
);

function Request({ node }: { node: Pairings["pending"][number] }) {
  const { requestId } = node;
  const unread = useUnread(JSON.stringify(node));
  const from = [node.platform, node.remoteIp].filter(Boolean).join(", ");
  return (
    <Row
      title={
        <>
          {node.displayName} <small class="dim">{from}</small>
        </>
      }
      detail={
        <Abilities
          intro={`Approve it only if it shows the code ${requestId}. It ${node.isRepair ? "now " : ""}offers to:`}
          of={node.abilities}
        />
      }
    >
      <Action primary disabled={unread} run={() => call("node.pair.approve", { requestId })}>
        Approve
      </Action>
      <Action run={() => call("node.pair.reject", { requestId })}>Reject</Action>
    </Row>
  );
}

function Machine({ node }: { node: Pairings["paired"][number] }) {
  const { nodeId, displayName } = node;
  const [renaming, setRenaming] = useDraft<true>(`renaming.${nodeId}`);
  const withheld = Object.entries(node.withheld ?? {}).map(([command, why]) => `${command} is withheld: ${why}.`);
  async function rename(name: string) {
    await call("node.rename", { nodeId, displayName: name });
    setRenaming(undefined);
  }
  return (
    <>
      <Row
        title={
          <>
            {displayName} <small class="dim">{node.platform}</small>
          </>
        }
        detail={
          <Abilities
            intro={`${!node.connected && node.lastSeenAtMs ? `Last seen ${when(node.lastSeenAtMs)}. ` : ""}It can:`}
            of={node.abilities}
          />
        }
        problem={withheld.join(" ")}
      >
        <Badge text={node.connected ? "connected" : "offline"} />
        <Action run={() => setRenaming(true)}>Rename</Action>
        <Action ask={`Lock ${displayName} out? It has to be approved again to come back.`} run={() => call("node.pair.remove", { nodeId })}>
          Remove
        </Action>
      </Row>
      {renaming && (
        <li>
          <Form
            id={`node.${nodeId}`}
            initial={{ name: displayName }}
            submit="Save"
            run={(value) => rename(value("name"))}
            cancel={() => setRenaming(undefined)}
          >
            <Field label="Name" name="name" />
          </Form>
        </li>
      )}
    </>
  );
}

function HowToAdd() {
  const local = /^(localhost|127\..*|\[::1\])$/.test(location.hostname);
  return (
    <Card title="Add a machine">
      <div class="form">
        <p>Install Chela on it, and run this there. Name the folders that it may read, or none.</p>
        <p>
          <code>chela node install {local ? "https://YOUR-ADDRESS" : location.origin} --name laptop --read ~/Documents</code>
        </p>
        <p>It then shows a code, and appears on this page for you to approve.</p>
        {local && (
          <p class="dim">
            Another machine needs the gateway's HTTPS address, which <code>chela address</code> shows or sets.
          </p>
        )}
      </div>
    </Card>
  );
}

export function Nodes() {
  return (
    <Page title="Nodes" intro="Your other machines, on which Chela can work when an owner asks.">
      <Loaded query={useQuery("node.pair.list", {})}>
        {({ pending, paired }) => (
          <>
            {pending.length > 0 && (
              <Card title="Waiting for you">
                <List of={pending} empty="">
                  {(node) => <Request key={node.requestId} node={node} />}
                </List>
              </Card>
            )}
            <Card title="Your machines">
              <List of={paired} empty="No machine is paired yet.">
                {(node) => <Machine key={node.nodeId} node={node} />}
              </List>
            </Card>
          </>
        )}
      </Loaded>
      <HowToAdd />
    </Page>
  );
}
