import type { Result } from "../api";
import { patchConfig } from "../config";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row } from "../ui";

async function retry(id: string) {
  await call("plugins.restart", {});
  const { error } = (await call("plugins.list", {})).find((plugin) => plugin.id === id) ?? {};
  if (error) throw new Error(`${id} still fails: ${error}`);
  return `${id} is running.`;
}

async function turn(id: string, on: boolean) {
  const said = await patchConfig([[["plugins", "entries", id, "enabled"], on]]);
  const plugin = (await call("plugins.list", {})).find((other) => other.id === id);
  if (on && plugin?.state === "disabled") throw new Error("All plugins are off. Turn on plugins.enabled in Settings.");
  return plugin?.error ? undefined : said;
}

function Plugin({ plugin }: { plugin: Result<"plugins.list">[number] }) {
  const { id, dir, error } = plugin;
  const off = plugin.state === "disabled";
  return (
    <Row
      title={
        <>
          {id} <small class="dim">{plugin.version}</small>
        </>
      }
      detail={
        <>
          <p>{[plugin.description, plugin.adds.join(", ")].filter(Boolean).join(" · ")}</p>
          <p>{dir}</p>
          {error && <p>{dir ? "Mend it in that folder, or its settings," : "Install it,"} and retry. Retrying restarts every plugin.</p>}
        </>
      }
      problem={error}
    >
      <Badge text={plugin.state} />
      {error && <Action run={() => retry(id)}>Retry</Action>}
      <Action ask={off ? `${id} will run with all your rights on this machine. Turn it on?` : undefined} run={() => turn(id, off)}>
        {off ? "Turn on" : "Turn off"}
      </Action>
    </Row>
  );
}

export function Plugins() {
  const plugins = useQuery("plugins.list", {});
  const mcp = useQuery("mcp.status", {});
  return (
    <Page title="Plugins and MCP" intro="Tools that come from outside Chela.">
      <Card title="MCP servers">
        <Loaded query={mcp}>
          {({ servers }) => (
            <List of={servers} empty="No server is connected. `chela mcp add` adds one.">
              {(server) => (
                <Row
                  key={server.name}
                  title={
                    <>
                      {server.name} <small class="dim">{server.transport}</small>
                    </>
                  }
                  detail={server.tools.join(", ")}
                  problem={server.lastError}
                >
                  <Badge text={server.state} />
                  <Action run={() => call("mcp.restart", { name: server.name })}>Reconnect</Action>
                </Row>
              )}
            </List>
          )}
        </Loaded>
      </Card>
      <Card title="Plugins">
        <Loaded query={plugins}>
          {(list) => (
            <List of={list} empty="No plugin is installed. `chela plugins install` adds one.">
              {(plugin) => <Plugin key={plugin.id} plugin={plugin} />}
            </List>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
