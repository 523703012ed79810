import { ListTree, Plus, Search, SearchX } from "lucide";
import { type Run, runStates, total } from "../api/views";
import { amended, href, navigate, path, useAddress } from "../location";
import { number } from "../ui/format";
import { Icon } from "../ui/icon";
import { Card, Empty, Header } from "../ui/page";
import { CountsBar, State } from "../ui/state";
import { Choices, Paged, Table } from "../ui/table";
import { Elapsed, Time } from "../ui/time";

function Progress({ run }: { run: Run }) {
  return (
    <span class="progress">
      <CountsBar counts={run.counts} />
      <span class="muted">
        {number(run.counts.completed ?? 0)} / {number(total(run.counts))}
      </span>
      {Boolean(run.counts.approval) && <State state="approval" />}
    </span>
  );
}

export function RunTable({ runs }: { runs: Run[] }) {
  return (
    <Table
      rows={runs}
      rowKey={(run) => run.id}
      columns={[
        [
          "Run",
          (run) => (
            <a class="name" href={href(path`/runs/${run.id}`)}>
              {run.id}
            </a>
          ),
        ],
        ["State", (run) => <State state={run.state} />],
        ["Workflow", (run) => run.workflow || <span class="faint">–</span>],
        ["Jobs completed", (run) => <Progress run={run} />],
        ["Started", (run) => <Time at={run.created_at} />, "right"],
        ["Duration", (run) => <Elapsed from={run.created_at} to={run.ended_at} />, "right"],
      ]}
    />
  );
}

export const noRuns = (
  <Empty icon={ListTree} title="No runs yet" command="titan job submit -- echo hello">
    A run is one execution of a workflow. Start one from a terminal:
  </Empty>
);

const filters = [
  ["workflow", "Workflow"],
  ["schedule", "Schedule"],
  ["correlation_id", "Correlation id"],
] as const;

export function RunsView() {
  const { searchParams } = useAddress();
  const names = ["state", ...filters.map(([name]) => name)];
  const query = Object.fromEntries(names.map((name) => [name, searchParams.get(name) ?? ""]));
  const noMatch = (
    <Empty icon={SearchX} title="No run matches">
      Names must match in full. <a href={href("/runs")}>Show all runs</a>
    </Empty>
  );
  return (
    <>
      <Header title="Runs" lead="Every execution of a workflow, newest first.">
        <a class="button primary" href={href("/submit")}>
          <Icon of={Plus} />
          Submit a workflow
        </a>
      </Header>
      <div class="toolbar">
        <Choices
          label="State"
          parameter="state"
          choices={[["", "All"], ...runStates.map((state): [string, string] => [state, state])]}
        />
        {filters.map(([name, label]) => (
          <label key={`${name}=${query[name]}`} class="search">
            <Icon of={Search} />
            <input
              aria-label={label}
              placeholder={label}
              defaultValue={query[name]}
              onChange={(event) => navigate(amended({ [name]: event.currentTarget.value.trim(), cursor: "" }))}
            />
          </label>
        ))}
      </div>
      <Card>
        <Paged<Run> route="/runs" query={query} empty={Object.values(query).some(Boolean) ? noMatch : noRuns}>
          {(runs) => <RunTable runs={runs} />}
        </Paged>
      </Card>
    </>
  );
}
