import { useState } from "preact/hooks";
import { ApprovalCard } from "../chat/messages";
import { rolesOf } from "../config";
import { capital, when } from "../format";
import { call } from "../gateway";
import { useApprovals, useQuery } from "../hooks";
import { Action, Badge, Card, Empty, List, Loaded, Page, Problem, Row, Select } from "../ui";

function Sandbox() {
  const report = useQuery("sandbox.check", {}, "once");
  return (
    <Card title="The sandbox, as tried just now" tools={report.data && <span class="dim">Level: {report.data.level}</span>}>
      <Loaded query={report}>
        {({ checks, fix }) => (
          <>
            <Problem text={fix} />
            <div class="compact">
              <List of={checks} empty="There is no shell to try it with.">
                {(check) => (
                  <Row
                    key={check.name}
                    title={capital(check.name)}
                    problem={check.ok ? undefined : `${check.detail} ${check.fix === fix ? "" : check.fix}`}
                  >
                    <Badge text={check.ok ? "enforced" : "not enforced"} />
                  </Row>
                )}
              </List>
            </div>
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Tools() {
  const [role, setRole] = useState("member");
  const roles = rolesOf(useQuery("config.get", {}).data?.config);
  return (
    <Card title="Tools by role" tools={<Select label="Role" value={role} options={roles} onPick={setRole} />}>
      <Loaded query={useQuery("policy.explain", { role })}>
        {({ tools }) => {
          const allowed = tools.filter((tool) => !tool.removedBy);
          const reasons = [...new Set(tools.flatMap((tool) => tool.removedBy?.reason ?? []))];
          const groups = [
            ["Allowed", allowed] as const,
            ...reasons.map((reason) => [`Removed: ${reason}`, tools.filter((tool) => tool.removedBy?.reason === reason)] as const),
          ];
          return (
            <List of={groups} empty="">
              {([title, group]) => <Row key={title} title={title} detail={group.map((tool) => tool.name).join(", ") || "None"} />}
            </List>
          );
        }}
      </Loaded>
    </Card>
  );
}

function Audit() {
  const [limit, setLimit] = useState(15);
  async function verify() {
    const { records, problem } = await call("audit.verify", {});
    if (problem) throw new Error(problem);
    return `The chain of ${records} records is whole.`;
  }
  return (
    <Card title="Audit log" tools={<Action run={verify}>Verify</Action>}>
      <Loaded query={useQuery("audit.list", { limit }, ["exec.approval.resolved"])}>
        {(records) => (
          <>
            <List of={records.toSorted((a, b) => b.seq - a.seq)} empty="Nothing has been recorded.">
              {(record) => (
                <Row
                  key={record.seq}
                  title={
                    <>
                      {record.kind}{" "}
                      <small class="dim">
                        {record.who} · {when(record.time)}
                      </small>
                    </>
                  }
                  detail={[record.what, record.why].filter(Boolean).join(" · ")}
                />
              )}
            </List>
            <div class="tools foot">{records.length === limit && <Action run={() => setLimit(limit + 100)}>Show more</Action>}</div>
          </>
        )}
      </Loaded>
    </Card>
  );
}

export function Security() {
  const grants = useQuery("grants.list", {}, ["exec.approval.resolved"]);
  return (
    <Page title="Security" intro="What is enforced on this machine, found by trying it.">
      <Card title="Waiting for approval">
        <Loaded query={useApprovals()}>
          {(list) =>
            list.length ? (
              list.map((approval) => <ApprovalCard key={approval.id} approval={approval} />)
            ) : (
              <Empty text="Nothing waits for you." />
            )
          }
        </Loaded>
      </Card>
      <Sandbox />
      <Card title="Always allowed">
        <Loaded query={grants}>
          {(list) => (
            <List of={list} empty="You have not allowed anything for good.">
              {({ id, agent, action }) => (
                <Row key={id} title={action} detail={`Agent ${agent}`}>
                  <Action run={() => call("grants.revoke", { id })} after={grants.reload}>
                    Revoke
                  </Action>
                </Row>
              )}
            </List>
          )}
        </Loaded>
      </Card>
      <Tools />
      <Audit />
    </Page>
  );
}
