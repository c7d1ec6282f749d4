import { useState } from "preact/hooks";
import { ApprovalCard } from "../chat/messages";
import { capital, route } from "../format";
import { call } from "../gateway";
import { useApprovals, useQuery } from "../hooks";
import { Action, Badge, Card, Empty, List, Loaded, Page, Problem, Row, Select } from "../ui";
import { Audit } from "./security-audit";

function Sandbox() {
  const report = useQuery("sandbox.check", {}, "once");
  return (
    <>
      {report.data && (
        <Card title="Shared with the owners' commands" tools={<a href={route("settings", "tools")}>Change</a>}>
          <List of={report.data.shared} empty="The settings share no folder besides the workspace.">
            {({ path, writable }) => (
              <Row
                key={path}
                title={path}
                detail={`All that is in it can be ${writable ? "read and changed" : "read"}, except Chela's own files.`}
              />
            )}
          </List>
        </Card>
      )}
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
    </>
  );
}

function Tools() {
  const [role, setRole] = useState("member");
  const roles = useQuery("people.list", {}).data?.roles ?? [role];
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
                  <Action run={() => call("grants.revoke", { id })}>Revoke</Action>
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
