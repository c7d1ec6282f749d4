import { useState } from "preact/hooks";
import { patchConfig } from "../config";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row, Search } from "../ui";
import { useAgent } from "./agent";

export function Skills() {
  const [agentId, picker] = useAgent();
  const [typed, setTyped] = useState("");
  const status = useQuery("skills.status", { agentId });
  return (
    <Page
      title="Skills"
      intro="Instructions that the agent loads when a task calls for them."
      tools={
        <>
          {picker}
          <Search label="Filter skills" value={typed} onType={setTyped} />
        </>
      }
    >
      <Card title="Installed">
        <Loaded query={status}>
          {({ skills }) => (
            <List
              of={skills.filter((skill) => `${skill.name} ${skill.description}`.toLowerCase().includes(typed.toLowerCase()))}
              empty={typed ? "No skill matches." : "No skills yet. `chela skills install` adds one."}
            >
              {(skill) => (
                <Row
                  key={skill.source + skill.name}
                  title={
                    <>
                      {skill.name} <small class="dim">{skill.source}</small>
                    </>
                  }
                  detail={skill.description}
                  problem={skill.disabled ? undefined : skill.reason}
                >
                  <Badge text={skill.disabled ? "off" : skill.eligible ? "ready" : "not usable"} />
                  <Action
                    run={() => patchConfig([[["skills", "entries", skill.skillKey, "enabled"], skill.disabled]])}
                    after={status.reload}
                  >
                    {skill.disabled ? "Turn on" : "Turn off"}
                  </Action>
                </Row>
              )}
            </List>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
