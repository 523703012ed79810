import cronstrue from "cronstrue";
import { CalendarClock, History, Pause, Play, Zap } from "lucide";
import { useLive } from "../api/live";
import { write } from "../api/request";
import type { Triggered } from "../api/schemas";
import type { Firing, Schedule } from "../api/views";
import { href, navigate, path } from "../location";
import { Action } from "../ui/action";
import { instant } from "../ui/format";
import { assignments, Card, Empty, Facts, Header, Loaded } from "../ui/page";
import { State, StateIcon } from "../ui/state";
import { Paged, Table } from "../ui/table";
import { Time } from "../ui/time";

/** The expression in words, or nothing for a form that the library does not know. */
function inWords(cron: string): string {
  if (cron.startsWith("@every ")) return `Every ${cron.slice("@every ".length)}`;
  try {
    return cronstrue.toString(cron, { use24HourTimeFormat: true });
  } catch {
    return "";
  }
}

function ActionSummary({ schedule }: { schedule: Schedule }) {
  const { start, http, nats, sql } = schedule.action;
  if (start) {
    return (
      <>
        <span class="muted">start</span> <a href={href(path`/workflows/${start.workflow}`)}>{start.workflow}</a>
      </>
    );
  }
  return (
    <>
      <span class="muted">{http ? "http" : nats ? "nats" : "sql"}</span> {(http ?? nats ?? sql)?.connection}
    </>
  );
}

function Controls({ schedule, small }: { schedule: Schedule; small?: boolean }) {
  const { name, paused } = schedule;
  const route = path`/schedules/${name}`;
  const trigger = async () => {
    const { run } = await write<Triggered>(`${route}/trigger`);
    if (run) navigate(href(path`/runs/${run}`));
  };
  return (
    <div class="actions">
      <Action
        icon={paused ? Play : Pause}
        label={paused ? "Resume" : "Pause"}
        small={small}
        title={`${paused ? "Resume" : "Pause"} ${name}?`}
        detail={
          paused ? "It fires again from its next occurrence." : "It does not fire until it is resumed. Its runs go on."
        }
        perform={() => write(`${route}/${paused ? "resume" : "pause"}`)}
      />
      <Action
        icon={Zap}
        label="Trigger"
        small={small}
        title={`Trigger ${name}?`}
        detail="It fires once, now, beside its usual occurrences."
        perform={trigger}
      />
    </div>
  );
}

export function SchedulesView() {
  const empty = (
    <Empty
      icon={CalendarClock}
      title="No schedules yet"
      command="titan schedule create nightly --cron '30 2 * * *' -- ./backup.sh"
    >
      A schedule says when runs start. Create one from a terminal:
    </Empty>
  );
  const when = ({ cron, timezone }: Schedule) => (
    <span class="two-lines">
      <code>{cron}</code>
      <small>{[inWords(cron), timezone].filter(Boolean).join(" · ")}</small>
    </span>
  );
  const last = ({ last }: Schedule) =>
    last ? (
      <span class="with-icon" title={last.state}>
        <StateIcon state={last.state} />
        <span class="unseen">{last.state}</span>
        <Time at={last.scheduled_at} />
      </span>
    ) : (
      <Time />
    );
  return (
    <>
      <Header title="Schedules" lead="What starts by itself, and when." />
      <Card>
        <Paged<Schedule> route="/schedules" empty={empty}>
          {(schedules) => (
            <Table
              rows={schedules}
              rowKey={({ name }) => name}
              columns={[
                [
                  "Schedule",
                  ({ name }) => (
                    <a class="name" href={href(path`/schedules/${name}`)}>
                      {name}
                    </a>
                  ),
                ],
                ["State", ({ paused }) => <State state={paused ? "paused" : "active"} />],
                ["When", when, "wide"],
                ["Action", (schedule) => <ActionSummary schedule={schedule} />],
                ["Last firing", last],
                ["Next firing", ({ next, paused }) => <Time at={paused ? undefined : next} />],
                ["", (schedule) => <Controls schedule={schedule} small />, "fit"],
              ]}
            />
          )}
        </Paged>
      </Card>
    </>
  );
}

function Upcoming({ schedule }: { schedule: Schedule }) {
  const live = useLive<string[] | null>(path`/schedules/${schedule.name}/upcoming`, { count: 5 });
  return (
    <Card title="Next firings" aside={schedule.paused && "Once it is resumed"}>
      <Loaded live={live}>
        {(times) => (
          <ol class="upcoming">
            {times?.map((time) => (
              <li key={time}>
                {instant(time, schedule.timezone || "UTC")}
                <span class="muted">
                  <Time at={time} />
                </span>
              </li>
            ))}
          </ol>
        )}
      </Loaded>
    </Card>
  );
}

function Firings({ schedule }: { schedule: Schedule }) {
  const zoned = (time: string) => instant(time, schedule.timezone || "UTC");
  const detail = ({ through, reason, reply }: Firing) => (
    <span class="muted">{[through && `through ${zoned(through)}`, reason, reply].filter(Boolean).join(" · ")}</span>
  );
  const empty = (
    <Empty icon={History} title="It has not fired yet" command={`titan schedule trigger ${schedule.name}`} />
  );
  return (
    <Card
      title="History"
      aside={schedule.action.start && <a href={href("/runs", { schedule: schedule.name })}>Show its runs</a>}
    >
      <Paged<Firing> route={path`/schedules/${schedule.name}/firings`} empty={empty}>
        {(firings) => (
          <Table
            rows={firings}
            rowKey={({ id, fired_at }) => id + fired_at}
            columns={[
              ["Occurrence", (firing) => zoned(firing.scheduled_at)],
              ["State", (firing) => <State state={firing.state} />],
              ["Cause", (firing) => firing.cause],
              ["Run", ({ run }) => run && <a href={href(path`/runs/${run}`)}>{run}</a>],
              ["Outcome", ({ run_state }) => run_state && <State state={run_state} />],
              ["Detail", detail, "wide"],
              ["Recorded", (firing) => <Time at={firing.fired_at} />, "right"],
            ]}
          />
        )}
      </Paged>
    </Card>
  );
}

export function ScheduleView({ name }: { name: string }) {
  const live = useLive<Schedule>(path`/schedules/${name}`);
  return (
    <Loaded live={live}>
      {(schedule) => {
        const { start, http, nats, sql } = schedule.action;
        const target = http?.path ?? nats?.subject ?? sql?.statement;
        return (
          <>
            <Header
              title={name}
              parent={["Schedules", "/schedules"]}
              badge={<State state={schedule.paused ? "paused" : "active"} />}
              lead={inWords(schedule.cron)}
            >
              <Controls schedule={schedule} />
            </Header>
            <div class="columns">
              <Card title="Definition">
                <Facts
                  entries={[
                    ["Cron", <code key="cron">{schedule.cron}</code>],
                    ["Time zone", schedule.timezone || "UTC"],
                    ["Action", <ActionSummary key="action" schedule={schedule} />],
                    [http ? "Path" : nats ? "Subject" : "Statement", target && <code>{target}</code>],
                    ["Params", assignments(start?.params)],
                    ["Missed", schedule.missed || "once"],
                    ["Overlap", start && (schedule.overlap || "allow")],
                    ["Jitter", schedule.jitter],
                    ["Paused", schedule.paused_at && <Time at={schedule.paused_at} />],
                    ["Paused by", schedule.paused_by],
                    ["Resumed", schedule.resumed_at && <Time at={schedule.resumed_at} />],
                    ["Resumed by", schedule.resumed_by],
                  ]}
                />
              </Card>
              <Upcoming schedule={schedule} />
            </div>
            <Firings schedule={schedule} />
          </>
        );
      }}
    </Loaded>
  );
}
