// The last step of adding an account: its owner is let in.
import type { Result } from "../api";
import { accountPath, patchConfig } from "../config";
import { capital } from "../format";
import { Field, Form } from "../forms";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { useUnread } from "../presses";
import { Action, Card, List, Row } from "../ui";
import type { Account } from "./channels-add";

function Sender({ pairing: { channel, code, name, sender } }: { pairing: Result<"pairing.list">[number] }) {
  const unread = useUnread(code);
  async function admit() {
    await call("pairing.approve", { channel, code, role: "owner" });
    return `${name || sender} is let in as an owner.`;
  }
  return (
    <Row title={name || sender} detail={`${sender} was sent the code ${code}. If you were not, this is someone else.`}>
      <Action primary disabled={unread} run={admit}>
        That is me
      </Action>
    </Row>
  );
}

/** Shows a card for each account that has no owner yet. */
export function LetOwnerIn({ accounts }: { accounts: Account[] }) {
  const pairings = useQuery("pairing.list", {}).data;
  if (!pairings) return null;
  return (
    <>
      {accounts.map(({ channel, accountId = "", owned, ownerId }) => {
        const senders = pairings.filter((pairing) => pairing.channel === channel && pairing.account === accountId);
        if (owned || senders.some(({ role }) => role === "owner")) return null;
        const name = (id: string) => patchConfig([[[...accountPath(channel, accountId), "userRoles", id], "owner"]]);
        return (
          <Card
            key={channel + accountId}
            title={`Let yourself in on ${capital(channel)}${accountId === "default" ? "" : ` (${accountId})`}`}
          >
            <List
              of={senders.filter(({ role }) => !role)}
              empty="Write to it in a direct chat. You then appear here, with the code that it sends you."
            >
              {(pairing) => <Sender key={pairing.code} pairing={pairing} />}
            </List>
            <Form id={`owner.${channel}.${accountId}`} submit="Make this the owner" run={(value) => name(value("id"))}>
              <Field label={`Or give your ${ownerId}`} name="id" />
            </Form>
          </Card>
        );
      })}
    </>
  );
}
