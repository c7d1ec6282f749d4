import { useState } from "preact/hooks";
import type { Params, Result } from "../api";
import { useDraft } from "../drafts";
import { capital } from "../format";
import { Choice, Field, Form, type Value } from "../forms";
import { call, isOwner } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Problem, Row } from "../ui";

type Found = Result<"connections.find"> & { account: Params<"connections.find"> };
type Added = Result<"connections.add">;

const kinds: [string, string][] = [
  ["mail", "A mail address, with its calendar and contacts"],
  ["server", "A calendar and contacts server, such as Nextcloud"],
  ["feed", "A calendar's link, to read only"],
  ["manual", "A mailbox whose servers I know"],
];

const serviceName = (service: string) => (service === "feed" ? "calendar link" : service);

function AccountStep({ found, added }: { found(account: Found): void; added(result: Added): void }) {
  async function next(value: Value) {
    // A calendar's link is its own secret, so there is no password to ask for.
    if (value("link")) return added(await call("connections.add", { address: value("link") }));
    const account = { address: value("address") || value("server"), username: value("username"), imap: value("imap"), smtp: value("smtp") };
    const result = await call("connections.find", account);
    if (result.login) found({ ...result, account });
    else added(await call("connections.add", account));
  }
  return (
    <Form id="account" submit="Continue" initial={{ kind: "mail" }} run={next}>
      {(value) => (
        <>
          {isOwner() ? (
            <Choice label="What to connect" name="kind" options={kinds} />
          ) : (
            <p class="dim wide">
              Gmail, iCloud and Fastmail can be connected here. For any other, ask in your chat, and an owner approves it.
            </p>
          )}
          {["mail", "manual"].includes(value("kind")) && <Field label="Mail address" name="address" hint="me@example.org" />}
          {value("kind") === "server" && <Field label="Server's address" name="server" hint="https://cloud.example.org" />}
          {value("kind") === "feed" && <Field label="Link, often called the secret address in iCal format" name="link" type="password" />}
          {value("kind") === "manual" && <Field label="Incoming server" name="imap" hint="imaps://imap.example.org" />}
          {value("kind") === "manual" && <Field label="Outgoing server, to send" name="smtp" hint="smtps://smtp.example.org" optional />}
          {value("kind") === "manual" && <Field label="Login name, if not the address" name="username" optional />}
          {value("kind") === "server" && <Field label="Login name" name="username" />}
        </>
      )}
    </Form>
  );
}

function AddAccount() {
  const [found, setFound] = useDraft<Found>("account");
  const [added, setAdded] = useState<Added>();
  const conclude = (result?: Added) => {
    setFound(undefined);
    setAdded(result);
  };
  if (found) {
    const { account, hosts, services, login, advice } = found;
    const connect = async (value: Value) => conclude(await call("connections.add", { ...account, hosts, password: value("password") }));
    return (
      <Card title="Step 2 of 2: the password">
        <Form key="password" id="account-password" submit="Try and connect" run={connect} cancel={conclude}>
          <p class="wide">
            This connects the {new Intl.ListFormat("en").format(services)} of <b>{login}</b>. The password goes to <b>{hosts.join(", ")}</b>
            , and is saved only if it works. {advice}
          </p>
          <Field label="Password" name="password" type="password" />
        </Form>
      </Card>
    );
  }
  return (
    <Card title="Connect an account">
      {added && (
        <div class="form">
          <output class="good plain">{added.saved.map((line) => `Connected the ${line}`).join("\n")}</output>
          <Problem text={added.failed.map((line) => `Could not connect the ${line}`).join("\n")} />
        </div>
      )}
      <AccountStep found={setFound} added={conclude} />
    </Card>
  );
}

export function Connections() {
  const connections = useQuery("connections.list", {});
  return (
    <Page title="Connections" intro="Your mail, calendars and contacts. Chela uses each only for its own person.">
      <Card title="Connected">
        <Loaded query={connections}>
          {(list) => (
            <List of={list} empty="Nothing is connected yet.">
              {({ id, service, login, hosts, of, problem }) => (
                <Row
                  key={id}
                  title={`${capital(serviceName(service))}${of ? ` of ${of}` : ""}`}
                  detail={[login, hosts.join(", "), id].filter(Boolean).join(" · ")}
                  problem={problem && "Its server refuses the login. Connect the account again, with a new password."}
                >
                  <Badge text={problem ? "stopped working" : "connected"} />
                  <Action
                    icon="trash"
                    ask={`Remove ${id}? Chela forgets its login, which works until you revoke it at the provider.`}
                    run={() => call("connections.remove", { id })}
                  >
                    {`Remove ${id}`}
                  </Action>
                </Row>
              )}
            </List>
          )}
        </Loaded>
      </Card>
      <AddAccount />
    </Page>
  );
}
