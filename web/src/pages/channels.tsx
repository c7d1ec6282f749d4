import { useState } from "preact/hooks";
import type { Service } from "../api";
import { type Change, patchConfig } from "../config";
import { capital, when } from "../format";
import { Field, Form } from "../forms";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row, Said, Select } from "../ui";

const letIn = "Write to it, then let yourself in under People and devices.";
const numbers: [string, string][] = [
  ["own", "My own: answer only in my chat with myself"],
  ["bot", "One for Chela alone"],
];

export function ConnectChannel({ services, done }: { services: Service[]; done?(): void }) {
  const [picked, setPicked] = useState("");
  const service = services.find(({ name }) => name === picked) ?? services[0];
  const [whose, setWhose] = useState("own");
  const [code, setCode] = useState<string>();
  if (!service) return null;
  const { name: channel, intro, fields, scan } = service;
  async function link() {
    const selfChatMode = whose === "own";
    let state = await call("web.login.start", { channel, selfChatMode });
    try {
      while (!state.connected) {
        setCode(state.qrDataUrl);
        state = await call("web.login.wait", { channel, currentQrDataUrl: state.qrDataUrl });
      }
    } finally {
      setCode(undefined);
    }
    const account = { enabled: true, selfChatMode, ...(selfChatMode && { userRoles: { [state.id ?? ""]: "owner" } }) };
    await patchConfig([[["channels", channel], account]]);
    done?.();
    return `Linked as ${state.id}. ${selfChatMode ? "Write in your chat with yourself." : letIn}`;
  }
  async function connect(value: (name: string) => string) {
    const given = fields.map(({ key }) => [key, value(key)] as const).filter(([, text]) => text);
    const found = await call("channels.check", { channel, values: Object.fromEntries(given) });
    await patchConfig([
      [["channels", channel, "enabled"], true],
      ...given.map(([key, text]): Change => [["channels", channel, ...key.split(".")], text]),
    ]);
    done?.();
    return [`Connected as ${found.name || channel}. ${letIn}`, ...(found.problems ?? [])].join(" ");
  }
  return (
    <Form id={`channel.${channel}`} submit={scan ? "Show the QR code" : "Check and connect"} run={scan ? link : connect}>
      <Select labelled label="Service" value={channel} options={services.map(({ name }) => [name, capital(name)])} onPick={setPicked} />
      {scan && <Select labelled label="Number" value={whose} options={numbers} onPick={setWhose} />}
      {fields.map((field) => (
        <Field
          key={channel + field.key}
          label={field.label}
          name={field.key}
          type={field.secret ? "password" : undefined}
          optional={field.optional}
        />
      ))}
      <p class="dim wide">
        <Said text={(code && scan) || intro} />
      </p>
      {code && <img src={code} alt="QR code" width={300} height={300} />}
    </Form>
  );
}

export function Channels() {
  const status = useQuery("status", {});
  const options = useQuery("setup.options", {});
  return (
    <Page title="Channels" intro="The chat apps in which Chela answers." tools={<Action run={status.reload}>Refresh</Action>}>
      <Card title="Accounts">
        <Loaded query={status}>
          {({ channels }) => (
            <List of={channels} empty="No chat app is connected yet.">
              {(account) => (
                <Row
                  key={account.channel + account.account}
                  title={
                    <>
                      {capital(account.channel)} <small class="dim">{account.account}</small>
                    </>
                  }
                  detail={account.lastMessageAt ? `Last message ${when(account.lastMessageAt)}` : "No message since the gateway started"}
                  problem={account.lastError && `${account.lastErrorAt ? `${when(account.lastErrorAt)}: ` : ""}${account.lastError}`}
                >
                  <Badge text={account.stopped ? "stopped working" : account.lastError ? "had trouble" : "running"} />
                  {options.data?.channels.some(({ name, scan }) => scan && name === account.channel) && (
                    <Action
                      ask="Unlink this device from its phone?"
                      run={async () => {
                        const { cleared, loggedOut } = await call("channels.logout", {
                          channel: account.channel,
                          accountId: account.account,
                        });
                        return cleared && !loggedOut
                          ? "The keys are deleted. Remove the device on the phone too."
                          : "It is not linked now.";
                      }}
                      after={status.reload}
                    >
                      Unlink
                    </Action>
                  )}
                </Row>
              )}
            </List>
          )}
        </Loaded>
      </Card>
      <Card title="Connect a channel">
        <Loaded query={options}>{({ channels }) => <ConnectChannel services={channels} done={status.reload} />}</Loaded>
      </Card>
    </Page>
  );
}
