import { useState } from "preact/hooks";
import { FileActions } from "../files";
import { bytes, when } from "../format";
import { call } from "../gateway";
import { useQuery, useSettled } from "../hooks";
import { Action, Card, List, Loaded, Page, Row, Search } from "../ui";
import { useAgent } from "./agent";

const pageSize = 50;

export function Files() {
  const [agentId, picker] = useAgent();
  const [typed, setTyped] = useState("");
  const [limit, setLimit] = useState(pageSize);
  const list = useQuery("files.list", { agentId, limit, search: useSettled(typed.trim()) });
  const room = list.data && <span class="dim">{`${bytes(list.data.usedBytes)} of ${bytes(list.data.roomBytes)}`}</span>;
  return (
    <Page
      title="Files"
      intro="What you have sent, and what has been made for you."
      tools={
        <>
          {picker}
          <Search label="Search files" value={typed} onType={setTyped} />
        </>
      }
    >
      <Card title="Newest first" tools={room}>
        <Loaded query={list}>
          {({ files, hasMore }) => (
            <>
              <List of={files} empty={typed ? "No file has that name." : "No files yet. Send one in a chat, or ask for a document."}>
                {({ name, path, size, made, modifiedAtMs }) => (
                  <Row key={path} title={name} detail={`${made ? "Made" : "Received"} ${when(modifiedAtMs)} · ${bytes(size)}`}>
                    <FileActions file={{ agentId, name, path }} />
                    <Action icon="trash" ask={`Delete ${name} for good?`} run={() => call("files.delete", { agentId, path })}>
                      {`Delete ${name}`}
                    </Action>
                  </Row>
                )}
              </List>
              <div class="tools foot">{hasMore && <Action run={() => setLimit(limit + pageSize)}>Show more</Action>}</div>
            </>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
