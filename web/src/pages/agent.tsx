import { useState } from "preact/hooks";
import { useQuery } from "../hooks";
import { Select } from "../ui";

/** Returns the chosen agent, which is "" for the default one, and a picker if there is a choice. */
export function useAgent() {
  const [agent, setAgent] = useState("");
  const list = useQuery("agents.list", {}).data;
  const picker = list && list.agents.length > 1 && (
    <Select label="Agent" value={agent || list.defaultId} options={list.agents.map(({ id, name }) => [id, name || id])} onPick={setAgent} />
  );
  return [agent, picker] as const;
}
