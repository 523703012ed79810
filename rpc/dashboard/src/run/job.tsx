import { Hand, Info } from "lucide";
import { useLive } from "../api/live";
import { type Attempt, type Job, total } from "../api/views";
import { amended, href, path, useParameter } from "../location";
import { commandLine, number } from "../ui/format";
import { Icon } from "../ui/icon";
import { assignments, Facts, Loaded, tags } from "../ui/page";
import { State, StateIcon, tone } from "../ui/state";
import { Elapsed, Time } from "../ui/time";
import { Decision, JobAction } from "./actions";
import { selecting } from "./graph";
import { Interventions } from "./interventions";
import { JobList } from "./jobs";
import { LogView } from "./log";

const mostParents = 8;

function links(jobs: string[] = []) {
  if (jobs.length === 0) return undefined;
  return (
    <span class="tags">
      {jobs.slice(0, mostParents).map((job) => (
        <a key={job} href={selecting({ job })}>
          {job}
        </a>
      ))}
      {jobs.length > mostParents && <span class="muted">and {number(jobs.length - mostParents)} more</span>}
    </span>
  );
}

function ending({ outcome, exit_code, signal }: Attempt): string {
  if (!outcome) return "running";
  if (signal) return `${outcome}, ${signal}`;
  return exit_code ? `${outcome}, exit ${exit_code}` : outcome;
}

function Attempts({ attempts, shown }: { attempts: Attempt[]; shown: number }) {
  return (
    <nav class="attempts" aria-label="Attempts">
      <h3>Attempts</h3>
      {attempts.toReversed().map((attempt) => (
        <a key={attempt.number} href={amended({ attempt: attempt.number })} aria-current={attempt.number === shown}>
          <StateIcon state={attempt.outcome || "running"} />
          <b>{attempt.number}</b>
          <span class="grow">
            {ending(attempt)} <span class="muted">on {attempt.worker}</span>
            {attempt.error && <small>{attempt.error}</small>}
          </span>
          <span class="muted">
            <Elapsed from={attempt.started_at} to={attempt.ended_at} />
          </span>
        </a>
      ))}
    </nav>
  );
}

function Status({ job }: { job: Job }) {
  if (job.state === "approval") {
    return (
      <div class="notice tone-attention">
        <Icon of={Hand} />
        <strong class="grow">{job.approval?.message || "This gate waits for a decision."}</strong>
        <div class="actions">
          <Decision job={job} />
        </div>
      </div>
    );
  }
  return job.reason ? (
    <div class={`notice ${tone(job.unplaceable ? "unplaceable" : job.state)}`}>
      <Icon of={Info} />
      {job.reason}
    </div>
  ) : null;
}

/** The job whose result another took from the cache. It has the log. */
function Source({ name }: { name: string }) {
  const [run = "", job] = name.split("/");
  return <a href={href(path`/runs/${run}`, { job })}>{name}</a>;
}

function JobFacts({ job }: { job: Job }) {
  const { approval } = job;
  return (
    <Facts
      entries={[
        ["Command", job.command?.length && <pre class="source">{commandLine(job.command)}</pre>],
        ["Item", job.item && <code>{job.item}</code>],
        ["Fan-out", job.group && links([job.group])],
        ["Depends on", links(job.depends_on)],
        ["When", job.when !== "success" && job.when],
        ["Requires", tags(job.requirement)],
        ["Failure", job.allow_failure && "is allowed"],
        ["Question", job.state !== "approval" && approval?.message],
        ["Decision", approval?.decision && [approval.decision, approval.by].filter(Boolean).join(" by ")],
        ["Comment", approval?.comment],
        [job.state === "approval" ? "Gives up" : "Starts", job.until && <Time at={job.until} />],
        ["Ended", job.ended_at && <Time at={job.ended_at} />],
        ["Cancelled by", job.cancelled_by],
        ["Cached from", job.cached_from && <Source name={job.cached_from} />],
        ["Outputs", assignments(job.outputs)],
      ]}
    />
  );
}

function Details({ job }: { job: Job }) {
  const asked = Number(useParameter("attempt"));
  // The attempts of a cached job are from before a retry.
  const latest = job.cached_from ? undefined : job.attempts.at(-1);
  const attempt = job.attempts.find(({ number }) => number === asked) ?? latest;
  const items = job.items && total(job.items) > 0 ? job.items : undefined;
  return (
    <>
      <header>
        <h2>{job.id}</h2>
        <State state={job.state} />
        <div class="aside">
          <JobAction job={job} />
        </div>
      </header>
      <Status job={job} />
      <div class={attempt || items ? "job split" : "job"}>
        <div class="job-facts">
          <JobFacts job={job} />
          {attempt && <Attempts attempts={job.attempts} shown={attempt.number} />}
        </div>
        {items && <JobList run={job.run} group={job.id} counts={items} />}
        {attempt && !items && <LogView key={attempt.number} job={job} attempt={attempt.number} />}
      </div>
      {job.interventions && <Interventions list={job.interventions} />}
    </>
  );
}

/** One job: why it is where it is, its attempts, outputs and log. */
export function JobPanel({ run, id }: { run: string; id: string }) {
  const live = useLive<Job>(path`/runs/${run}/jobs/${id}`);
  return (
    <section class="card" id="job" aria-label={`Job ${id}`}>
      <Loaded live={live}>{(job) => <Details job={job} />}</Loaded>
    </section>
  );
}
