import { useEffect } from "preact/hooks";
import type { Result } from "../api";
import { ApprovalCard } from "../chat/messages";
import { capital, cost, route } from "../format";
import { isOwner, me } from "../gateway";
import { useApprovals, useQuery } from "../hooks";
import { Card, Empty, List, Loaded, Page, Problem, Row } from "../ui";

/** The calendars' servers are asked when the page opens, and then this often. */
const calendarEveryMs = 5 * 60_000;
const shownReminders = 8;

// Times are in the person's own zone, as in their chat.
const inZone = (ms: number, form: Intl.DateTimeFormatOptions) =>
  new Date(ms).toLocaleString(undefined, { ...form, timeZone: me?.zone === "Local" ? undefined : me?.zone });
const clock = (ms: number) => inZone(ms, { hour: "numeric", minute: "2-digit" });
const date = (ms: number) => inZone(ms, { weekday: "long", day: "numeric", month: "long" });
const day = (ms: number) => (inZone(ms, { dateStyle: "short" }) === inZone(Date.now(), { dateStyle: "short" }) ? "Today" : date(ms));

function timeOf({ startMs, endMs, allDay }: Result<"calendar.next">["events"][number]) {
  if (allDay) return `${day(Math.max(startMs, Date.now()))}, all day`;
  return `${day(startMs)}, ${clock(startMs)}${endMs > startMs ? ` to ${day(endMs) === day(startMs) ? "" : `${day(endMs)}, `}${clock(endMs)}` : ""}`;
}

function Waiting() {
  const approvals = useApprovals();
  const strangers = useQuery("pairing.list", isOwner() ? {} : null).data?.filter(({ role }) => !role) ?? [];
  const devices = useQuery("device.pair.list", isOwner() ? {} : null).data?.pending ?? [];
  const questions = useQuery("choices.waiting", {}).data ?? [];
  const askers: { key: string; href?: string; text: string; detail?: string }[] = [
    ...questions.map(({ id, text, session, channel }) => ({
      key: id,
      href: session && route("chat", session),
      text,
      detail: channel && `Answer it in ${capital(channel)}.`,
    })),
    ...strangers.map(({ code, name, sender }) => ({ key: code, href: route("people"), text: `${name || sender} asks to be let in` })),
    ...devices.map(({ requestId, displayName, offers }) => ({
      key: requestId,
      href: route(offers ? "nodes" : "people"),
      text: `${displayName || "A device"} asks to be paired`,
    })),
  ];
  return (
    <Card title="Waiting for you">
      <Loaded query={approvals}>
        {(list) => (
          <>
            {list.map((approval) => (
              <ApprovalCard key={approval.id} approval={approval} />
            ))}
            {(askers.length > 0 || !list.length) && (
              <List of={askers} empty="Nothing waits for your answer.">
                {({ key, href, text, detail }) => <Row key={key} title={href ? <a href={href}>{text}</a> : text} detail={detail} />}
              </List>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Events() {
  const agenda = useQuery("calendar.next", {}, "once");
  useEffect(() => {
    const timer = setInterval(() => document.hidden || agenda.reload(), calendarEveryMs);
    return () => clearInterval(timer);
  }, []);
  const unconnected = agenda.data?.connected === false;
  return (
    <Card title="Next events" tools={unconnected && me?.connections && <a href={route("connections")}>Connect a calendar</a>}>
      <Loaded query={agenda}>
        {({ events, missing, more }) => (
          <>
            <Problem text={missing.join("\n")} />
            {(events.length > 0 || !missing.length) && (
              <List of={events} empty={unconnected ? "No calendar is connected." : "Nothing in the next seven days."}>
                {(event) => <Row title={event.title} detail={[timeOf(event), event.place].filter(Boolean).join(" · ")} />}
              </List>
            )}
            {more > 0 && <Empty text={`And ${more} more in the next seven days.`} />}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Reminders() {
  const jobs = useQuery("cron.list", { limit: 1000 }, ["cron"]);
  return (
    <Card title="Next reminders" tools={<a href={route("schedules")}>All schedules</a>}>
      <Problem text={useQuery("cron.status", {}).data?.reason} />
      <Loaded query={jobs}>
        {(list) => (
          // An owner's list has everyone's jobs, and their day has only the owners'.
          <List
            of={list.jobs.filter(({ state, role }) => state.nextRunAtMs && (!isOwner() || role === "owner")).slice(0, shownReminders)}
            empty="Nothing is scheduled."
          >
            {({ id, name, delivery, state: { nextRunAtMs = 0 } }) => (
              <Row
                key={id}
                title={name}
                detail={`${day(nextRunAtMs)}, ${clock(nextRunAtMs)}${delivery?.name ? ` · for ${delivery.name}` : ""}`}
              />
            )}
          </List>
        )}
      </Loaded>
    </Card>
  );
}

/** Tells an owner of the chat accounts that have stopped. */
function Troubles() {
  const accounts = useQuery("status", {}).data?.channels ?? [];
  return accounts
    .filter(({ stopped }) => stopped)
    .map(({ channel, account, lastError }) => (
      <p class="problem" key={channel + account}>
        <a href={route("channels")}>{capital(channel)}</a> has stopped working: {lastError}
      </p>
    ));
}

export function Today() {
  const spent = useQuery("usage.today", {});
  return (
    <Page title="Today" intro={date(Date.now())}>
      {isOwner() && <Troubles />}
      <Waiting />
      <Events />
      {me?.schedules && <Reminders />}
      <Card title={isOwner() ? "Spent today, by everyone" : "Spent today, by you"} tools={isOwner() && <a href={route("usage")}>Usage</a>}>
        <Loaded query={spent}>
          {(spend) => (
            <p class="tile">
              <b>{cost(spend)}</b>
            </p>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
