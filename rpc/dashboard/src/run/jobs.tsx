import { SearchX } from "lucide";
import { type Counts, type Job, jobStates, total } from "../api/views";
import type { Fold } from "../graph/fold";
import { amended, path, useParameter } from "../location";
import { number } from "../ui/format";
import { Empty } from "../ui/page";
import { State, StateIcon } from "../ui/state";
import { Paged, Pager, Table } from "../ui/table";
import { Elapsed } from "../ui/time";
import { count, selecting } from "./graph";

const pageSize = 25;
const none = <Empty icon={SearchX} title="No job is in this state" />;

function JobTable({ jobs }: { jobs: Job[] }) {
  const took = (job: Job) => {
    const attempt = job.attempts.at(-1);
    return attempt && <Elapsed from={attempt.started_at} to={attempt.ended_at} />;
  };
  return (
    <Table
      rows={jobs}
      rowKey={(job) => job.id}
      columns={[
        [
          "Job",
          (job) => (
            <a class="name" href={selecting({ job: job.id })}>
              {job.id}
            </a>
          ),
        ],
        ["State", (job) => <State state={job.state} />],
        [
          "Detail",
          (job) => (
            <span class="muted">
              {[job.item && `item ${job.item}`, job.cached_from && "cached", job.reason].filter(Boolean).join(" · ")}
            </span>
          ),
          "wide",
        ],
        ["Worker", (job) => job.attempts.at(-1)?.worker],
        ["Attempts", (job) => job.attempts.at(-1)?.number ?? 0, "right"],
        ["Duration", took, "right"],
      ]}
    />
  );
}

/** Links that narrow a list of jobs to one state. The two parameters hold the state and the list's cursor. */
function StateFilter({ counts, parameter, cursor }: { counts: Counts; parameter: string; cursor: string }) {
  const current = useParameter(parameter);
  const to = (state: string) => amended({ [parameter]: state, [cursor]: "" });
  return (
    <nav class="chips" aria-label="Job state">
      <a href={to("")} aria-current={!current}>
        All <b>{number(total(counts))}</b>
      </a>
      {jobStates
        .filter((state) => counts[state] || state === current)
        .map((state) => (
          <a key={state} href={to(state)} aria-current={state === current}>
            <StateIcon state={state} />
            {state} <b>{number(counts[state] ?? 0)}</b>
          </a>
        ))}
    </nav>
  );
}

/** The jobs of a run or, with group, the items of one of its fan-outs. */
export function JobList({ run, group, counts }: { run: string; group?: string; counts: Counts }) {
  const [parameter, cursor] = group ? ["only", "items"] : ["state", "cursor"];
  const query = { group, state: useParameter(parameter), limit: pageSize };
  return (
    <div class="job-list">
      <StateFilter counts={counts} parameter={parameter} cursor={cursor} />
      <Paged<Job> route={path`/runs/${run}/jobs`} query={query} parameter={cursor} empty={none}>
        {(jobs) => <JobTable jobs={jobs} />}
      </Paged>
    </div>
  );
}

/** The jobs that the graph has folded into one node. */
export function FoldPanel({ node }: { node: Fold<Job> }) {
  const state = useParameter("only");
  const from = Number(useParameter("items")) || 0;
  const jobs = node.jobs.filter((job) => !state || job.state === state);
  const shown = jobs.slice(from, from + pageSize);
  return (
    <section class="card">
      <header>
        <h2>{node.label}</h2>
      </header>
      <div class="job-list">
        <StateFilter
          counts={count(node.jobs.map((job) => ({ ...job, items: undefined })))}
          parameter="only"
          cursor="items"
        />
        {shown.length > 0 ? <JobTable jobs={shown} /> : none}
        <Pager parameter="items" next={from + pageSize < jobs.length ? String(from + pageSize) : undefined} />
      </div>
    </section>
  );
}
