import { ChartGantt, Info, List, Workflow } from "lucide";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { useLive } from "../api/live";
import type { Job, Run } from "../api/views";
import { type Folded, fold } from "../graph/fold";
import { href, path, useParameter } from "../location";
import { Icon } from "../ui/icon";
import { assignments, Card, Facts, Header, Loaded } from "../ui/page";
import { CountsBar, CountsList, State, tone } from "../ui/state";
import { Choices } from "../ui/table";
import { Elapsed, Time } from "../ui/time";
import { RunActions } from "./actions";
import { byUrgency, RunGraph } from "./graph";
import { Interventions } from "./interventions";
import { JobPanel } from "./job";
import { FoldPanel, JobList } from "./jobs";
import { useJobs } from "./load";
import { Timeline } from "./timeline";

function RunHeader({ run }: { run: Run }) {
  const workflow = run.workflow_revision ? (
    <a href={href(path`/workflows/${run.workflow}`)}>{run.workflow}</a>
  ) : (
    run.workflow
  );
  const facts = (
    <Facts
      inline
      entries={[
        ["Workflow", workflow],
        ["Revision", run.workflow_revision],
        ["Schedule", run.schedule && <a href={href(path`/schedules/${run.schedule}`)}>{run.schedule}</a>],
        ["Started", <Time key="started" at={run.created_at} />],
        ["By", run.submitted_by],
        ["Duration", <Elapsed key="duration" from={run.created_at} to={run.ended_at} />],
        ["Deadline", run.state === "running" && run.deadline && <Time at={run.deadline} />],
        ["Cancelled by", run.cancelled_by],
        ["Correlation id", run.correlation_id],
        ["Secret list", run.secrets && (run.secrets.join(", ") || "empty")],
        ["Params", assignments(run.params)],
        ["Labels", assignments(run.labels)],
      ]}
    />
  );
  return (
    <Header title={run.id} parent={["Runs", "/runs"]} badge={<State state={run.state} />} lead={facts}>
      <RunActions run={run} />
    </Header>
  );
}

function mostUrgent(graph: Folded<Job>): { job?: string; fold?: string } {
  for (const state of byUrgency) {
    for (const { key, jobs } of graph.nodes) {
      const job = jobs.find((job) => job.state === state);
      if (job) return jobs.length === 1 || state === "approval" || state === "failed" ? { job: job.id } : { fold: key };
    }
  }
  return {};
}

/** The job or fold that the URL names, or else the one that most deserved a look when the run was opened. */
function useSelection(graph?: Folded<Job>) {
  const named = { job: useParameter("job"), fold: useParameter("fold") };
  const initial = useRef<ReturnType<typeof mostUrgent>>(null);
  if (graph) initial.current ??= mostUrgent(graph);
  const { job, fold } = named.job || named.fold ? named : (initial.current ?? {});
  // An item such as shard@3 is drawn as its fan-out.
  const drawn = (job || fold)?.replace(/@\d+$/, "");
  const node = graph?.nodes.find(({ jobs }) => jobs.some((job) => job.id === drawn));
  return { job, node, chosen: named.job || named.fold };
}

const tabs = [
  ["", "Graph", Workflow],
  ["timeline", "Timeline", ChartGantt],
  ["jobs", "Jobs", List],
] as const;

export function RunView({ id }: { id: string }) {
  const live = useLive<Run>(path`/runs/${id}`, { jobs: 0 });
  const { data, error } = useJobs(id);
  const graph = useMemo(() => data && fold(data.jobs), [data]);
  const { job, node, chosen } = useSelection(graph);
  const view = useParameter("view");

  const panel = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const top = panel.current?.getBoundingClientRect().top ?? 0;
    const glimpse = 220;
    if (chosen && top > innerHeight - glimpse) scrollBy({ top: top - innerHeight + glimpse });
  }, [chosen]);

  return (
    <Loaded live={live}>
      {(run) => (
        <>
          <RunHeader run={run} />
          {run.reason && (
            <div class={`notice ${tone(run.state)}`}>
              <Icon of={Info} />
              {run.reason}
            </div>
          )}
          <section class="card">
            <header>
              <Choices
                label="View"
                parameter="view"
                choices={tabs.map(([value, label, icon]) => [value, [<Icon key="icon" of={icon} />, label]])}
              />
              <div class="aside">
                <CountsList counts={run.counts} />
                <CountsBar counts={run.counts} />
              </div>
            </header>
            {view === "timeline" ? (
              <Timeline run={run} />
            ) : view === "jobs" ? (
              <JobList run={id} counts={run.counts} />
            ) : (
              <Loaded live={{ data: graph, error }}>{(folded) => <RunGraph graph={folded} selected={node} />}</Loaded>
            )}
          </section>
          <div ref={panel} class="selection">
            {job ? <JobPanel key={job} run={id} id={job} /> : node && <FoldPanel node={node} />}
          </div>
          {run.interventions && (
            <Card title="Interventions">
              <Interventions list={run.interventions} />
            </Card>
          )}
        </>
      )}
    </Loaded>
  );
}
