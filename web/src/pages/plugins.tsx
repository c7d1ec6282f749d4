import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row } from "../ui";

export function Plugins() {
  const plugins = useQuery("plugins.list", {});
  const mcp = useQuery("mcp.status", {});
  return (
    <Page
      title="Plugins and MCP"
      intro="Tools that come from outside Chela."
      tools={
        <Action run={plugins.reload} after={mcp.reload}>
          Refresh
        </Action>
      }
    >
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
                  <Action run={() => call("mcp.restart", { name: server.name })} after={mcp.reload}>
                    Reconnect
                  </Action>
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
              {(plugin) => (
                <Row
                  key={plugin.id}
                  title={
                    <>
                      {plugin.id} <small class="dim">{plugin.version}</small>
                    </>
                  }
                  detail={[plugin.description, plugin.adds.join(", ")].filter(Boolean).join(" · ")}
                  problem={plugin.error}
                >
                  <Badge text={plugin.state} />
                </Row>
              )}
            </List>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
