import { useState } from "preact/hooks";
import type { Result } from "../api";
import { type Change, patchConfig, valueAt } from "../config";
import { call } from "../gateway";
import { useQuery } from "../hooks";
import { Action, Badge, Card, List, Loaded, Page, Row, Search } from "../ui";
import { useAgent } from "./agent";

/** Turns a skill on or off for one agent, and leaves it as it is for the others. */
async function toggle({ skillKey, disabled }: Result<"skills.status">["skills"][number], agentId: string) {
  const [{ agents, defaultId }, { config, hash }] = await Promise.all([call("agents.list", {}), call("config.get", {})]);
  const entry = ["skills", "entries", skillKey];
  const set = (id: string, on: boolean): Change => [[...entry, "agents", id], on];
  const agent = agentId || defaultId;
  const offForAll = valueAt(config, [...entry, "enabled"]) === false;
  const spelledOut: Change[] = offForAll ? [[[...entry, "enabled"], true], ...agents.map(({ id }) => set(id, false))] : [];
  return patchConfig([...spelledOut, set(agent, disabled)], hash);
}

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
                  <Action run={() => toggle(skill, agentId)}>{skill.disabled ? "Turn on" : "Turn off"}</Action>
                </Row>
              )}
            </List>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
