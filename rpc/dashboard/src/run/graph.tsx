import { type Counts, type Job, type JobState, total } from "../api/views";
import { Canvas, Label } from "../graph/canvas";
import type { Fold, Folded } from "../graph/fold";
import { amended } from "../location";
import { number } from "../ui/format";
import { CountsBar, CountsList, describeCounts, StateIcon, tone } from "../ui/state";
import { Elapsed } from "../ui/time";

/** The states in the order in which they deserve a look. */
export const byUrgency: JobState[] = [
  "approval",
  "failed",
  "running",
  "queued",
  "delayed",
  "waiting",
  "cancelled",
  "completed",
  "skipped",
];

/** The URL of this view with one job or one fold selected. */
export function selecting(selection: { job: string } | { fold: string }): string {
  return amended({ job: "", fold: "", attempt: "", items: "", only: "", ...selection });
}

/** Counts jobs by state. A fan-out counts as its items. */
export function count(jobs: Job[]): Counts {
  const counts: Counts = {};
  for (const job of jobs) {
    const own = job.items && total(job.items) > 0 ? job.items : { [job.state]: 1 };
    for (const [state, n] of Object.entries(own) as [JobState, number][]) counts[state] = (counts[state] ?? 0) + n;
  }
  return counts;
}

function Note({ job }: { job: Job }) {
  const attempt = job.attempts.at(-1);
  if (job.unplaceable) return <>no worker fits</>;
  if (job.state === "approval") return <>needs approval</>;
  // A service completes once it is ready, and its attempt goes on.
  if (job.type === "service") return <>{job.state} · service</>;
  if (!attempt || !["running", "completed", "failed"].includes(job.state)) return <>{job.state}</>;
  return (
    <>
      {job.state} · <Elapsed from={attempt.started_at} to={attempt.ended_at} />
    </>
  );
}

function Node({ node, selected }: { node: Fold<Job>; selected: boolean }) {
  const job = node.jobs.length === 1 ? node.jobs[0] : undefined;
  const counts = count(node.jobs);
  const many = !job || total(job.items ?? {}) > 0;
  const state = byUrgency.find((candidate) => counts[candidate]) ?? "waiting";
  return (
    <a
      class={`node ${tone(state)} ${many ? "stack" : ""}`}
      href={selecting(job ? { job: job.id } : { fold: node.key })}
      title={`${node.label}: ${many ? describeCounts(counts) : job.reason || state}`}
      aria-label={`${node.label}: ${many ? describeCounts(counts) : state}`}
      aria-current={selected}
      draggable={false}
      data-job={node.label}
      data-state={state}
    >
      <span class="node-name">
        <StateIcon state={job?.unplaceable ? "unplaceable" : state} />
        <Label text={node.label} />
        {many && <small>×{number(total(counts))}</small>}
      </span>
      <span class="node-note">
        {!many ? (
          <Note job={job} />
        ) : Object.keys(counts).length > 1 ? (
          <CountsList counts={counts} brief />
        ) : (
          `all ${state}`
        )}
      </span>
      {many && <CountsBar counts={counts} />}
    </a>
  );
}

export function RunGraph({ graph, selected }: { graph: Folded<Job>; selected?: Fold<Job> }) {
  return (
    <Canvas graph={graph} selected={selected}>
      {(node) => <Node node={node} selected={node === selected} />}
    </Canvas>
  );
}
