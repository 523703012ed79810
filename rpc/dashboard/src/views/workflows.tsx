import { ListTree, Play, Workflow as WorkflowIcon } from "lucide";
import { useLive } from "../api/live";
import { write } from "../api/request";
import type { Admission } from "../api/schemas";
import type { Run, Workflow } from "../api/views";
import { Preview } from "../graph/preview";
import { href, navigate, path } from "../location";
import { Action } from "../ui/action";
import { number, plural } from "../ui/format";
import { Card, Empty, Facts, Header, Loaded } from "../ui/page";
import { RunFields, readRunFields } from "../ui/params";
import { Paged, Table } from "../ui/table";
import { Time } from "../ui/time";
import { RunTable } from "./runs";

function Start({ workflow, small }: { workflow: Workflow; small?: boolean }) {
  const start = async (form: FormData) => {
    const { id } = await write<Admission>("/starts", {
      workflow: workflow.name,
      ...readRunFields(form, workflow.params),
    });
    navigate(href(path`/runs/${id}`));
  };
  return (
    <Action
      icon={Play}
      label="Start"
      kind={small ? undefined : "primary"}
      small={small}
      title={`Start ${workflow.name}`}
      detail={`A run of revision ${workflow.revision}, with ${plural(workflow.jobs, "job")}.`}
      fields={() => <RunFields params={workflow.params} />}
      perform={start}
    />
  );
}

export function WorkflowsView() {
  const empty = (
    <Empty icon={WorkflowIcon} title="No workflows yet" command="titan workflow apply workflow.yaml">
      A workflow that is stored under its name can be started from here, or by a schedule.
    </Empty>
  );
  return (
    <>
      <Header title="Workflows" lead="Stored definitions, ready to start." />
      <Card>
        <Paged<Workflow> route="/workflows" empty={empty}>
          {(workflows) => (
            <Table
              rows={workflows}
              rowKey={({ name }) => name}
              columns={[
                [
                  "Workflow",
                  ({ name }) => (
                    <a class="name" href={href(path`/workflows/${name}`)}>
                      {name}
                    </a>
                  ),
                ],
                ["Description", ({ description }) => <span class="muted">{description}</span>, "wide"],
                ["Jobs", ({ jobs }) => number(jobs), "right"],
                ["Revision", ({ revision }) => revision, "right"],
                ["Updated", (workflow) => <Time at={workflow.updated_at} />, "right"],
                ["Last completed", (workflow) => <Time at={workflow.last_completed_at} />, "right"],
                ["", (workflow) => <Start workflow={workflow} small />, "fit"],
              ]}
            />
          )}
        </Paged>
      </Card>
    </>
  );
}

export function WorkflowView({ name }: { name: string }) {
  const live = useLive<Workflow>(path`/workflows/${name}`);
  const empty = <Empty icon={ListTree} title="It has no runs" command={`titan workflow start ${name}`} />;
  return (
    <Loaded live={live}>
      {(workflow) => (
        <>
          <Header title={name} parent={["Workflows", "/workflows"]} lead={workflow.description}>
            <Start workflow={workflow} />
          </Header>
          <Card
            title="Graph"
            aside={
              <Facts
                inline
                entries={[
                  ["Revision", workflow.revision],
                  ["Updated", <Time key="updated" at={workflow.updated_at} />],
                  ["By", workflow.updated_by],
                ]}
              />
            }
          >
            {workflow.definition && <Preview workflow={workflow.definition} />}
            <details>
              <summary>Definition</summary>
              <pre class="source">{JSON.stringify(workflow.definition, null, 2)}</pre>
            </details>
          </Card>
          <Card title="Runs">
            <Paged<Run> route="/runs" query={{ workflow: name, limit: 10 }} empty={empty}>
              {(runs) => <RunTable runs={runs} />}
            </Paged>
          </Card>
        </>
      )}
    </Loaded>
  );
}
