import type { Result } from "../api";
import { capital, when } from "../format";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row } from "../ui";
import { type Account, ConnectChannel } from "./channels-add";
import { LetOwnerIn } from "./channels-owner";

type Status = Result<"status">["channels"][number];

/** An account that a plugin or a program has added is not configured, and is not removed here. */
function AccountRow({ status, configured, linked }: { status: Status; configured: boolean; linked: boolean }) {
  const { channel, account: accountId, lastError, lastErrorAt, lastMessageAt } = status;
  async function unlink() {
    const { cleared, loggedOut } = await call("channels.logout", { channel, accountId });
    return cleared && !loggedOut ? "The keys are deleted. Remove the device on the phone too." : "It is not linked now.";
  }
  async function remove() {
    const unlinked = linked ? await unlink() : "";
    await call("channels.remove", { channel, accountId });
    return `Removed. Its conversations are kept. ${unlinked}`;
  }
  return (
    <Row
      title={
        <>
          {capital(channel)} <small class="dim">{accountId}</small>
        </>
      }
      detail={lastMessageAt ? `Last message ${when(lastMessageAt)}` : "No message since the gateway started"}
      problem={lastError && `${lastErrorAt ? `${when(lastErrorAt)}: ` : ""}${lastError}`}
    >
      <Badge text={status.stopped ? "stopped working" : lastError ? "had trouble" : "running"} />
      {linked && (
        <Action ask="Unlink this device from its phone?" run={unlink}>
          Unlink
        </Action>
      )}
      {configured && (
        <Action ask={`Remove ${capital(channel)} (${accountId}) with its settings? Chela stops answering there.`} run={remove}>
          Remove
        </Action>
      )}
    </Row>
  );
}

const isOf =
  ({ channel, account }: Status) =>
  (other: Account) =>
    other.channel === channel && other.accountId === account;

export function Channels() {
  const options = useQuery("setup.options", {}, "once");
  const accounts = useQuery("channels.list", {}).data ?? [];
  return (
    <Page title="Channels" intro="The chat apps in which Chela answers.">
      <Card title="Accounts">
        <Loaded query={useQuery("status", {})}>
          {({ channels }) => (
            <List of={channels} empty="No chat app is connected yet.">
              {(status) => (
                <AccountRow
                  key={status.channel + status.account}
                  status={status}
                  configured={accounts.some(isOf(status))}
                  linked={!!options.data?.channels.some(({ name, scan }) => scan && name === status.channel)}
                />
              )}
            </List>
          )}
        </Loaded>
      </Card>
      <Card title="Connect a chat app">
        <Loaded query={options}>{({ channels }) => <ConnectChannel services={channels} accounts={accounts} />}</Loaded>
      </Card>
      <LetOwnerIn accounts={accounts} />
    </Page>
  );
}
