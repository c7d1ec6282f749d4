import { useState } from "preact/hooks";
import type { Service } from "../api";
import { type Change, patchConfig } from "../config";
import { capital, when } from "../format";
import { Field, Form } from "../forms";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row, Said, Select } from "../ui";

export function ConnectChannel({ services, done }: { services: Service[]; done?(): void }) {
  const [picked, setPicked] = useState("");
  const service = services.find(({ name }) => name === picked) ?? services[0];
  if (!service) return null;
  const { name: channel, intro, fields } = service;
  async function connect(value: (name: string) => string) {
    const given = fields.map(({ key }) => [key, value(key)] as const).filter(([, text]) => text);
    const found = await call("channels.check", { channel, values: Object.fromEntries(given) });
    await patchConfig([
      [["channels", channel, "enabled"], true],
      ...given.map(([key, text]): Change => [["channels", channel, ...key.split(".")], text]),
    ]);
    done?.();
    return [
      `Connected as ${found.name || channel}. Write to it, then let yourself in under People and devices.`,
      ...(found.problems ?? []),
    ].join(" ");
  }
  return (
    <Form id={`channel.${channel}`} submit="Check and connect" run={connect}>
      <Select labelled label="Service" value={channel} options={services.map(({ name }) => [name, capital(name)])} onPick={setPicked} />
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
        <Said text={intro} />
      </p>
    </Form>
  );
}

export function Channels() {
  const status = useQuery("status", {});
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
                </Row>
              )}
            </List>
          )}
        </Loaded>
      </Card>
      <Card title="Connect a channel">
        <Loaded query={useQuery("setup.options", {}, "once")}>
          {({ channels }) => <ConnectChannel services={channels} done={status.reload} />}
        </Loaded>
      </Card>
    </Page>
  );
}
