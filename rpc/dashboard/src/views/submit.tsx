import { CircleCheck, CircleX, FileCode, ListChecks, Play, TriangleAlert } from "lucide";
import { useRef, useState } from "preact/hooks";
import { useMayWrite } from "../api/caller";
import { write } from "../api/request";
import type { Admission, Validation } from "../api/schemas";
import type { Definition, Problem } from "../api/views";
import { Preview } from "../graph/preview";
import { href, navigate, path } from "../location";
import { Store, useStore } from "../store";
import { useRequest } from "../ui/action";
import { plural } from "../ui/format";
import { Icon } from "../ui/icon";
import { Card, Empty, Failure, Header } from "../ui/page";
import { RunFields, readRunFields } from "../ui/params";

const example = `name: greet
params: {WHO: world}
jobs:
  - id: hello
    command: echo "hello, $WHO"
  - id: count
    command: sleep 1; echo "item $TITAN_ITEM"
    each: {range: 5}
    depends_on: hello
  - id: review
    type: gate
    message: Say goodbye?
    depends_on: count
  - id: goodbye
    command: echo "goodbye, $WHO"
    depends_on: review
`;

/** The text outlives the view, so that a look at a run does not lose it. */
const draft = new Store("");

function Problems(props: { problems: Problem[]; warning?: boolean; show: (line: number) => void }) {
  return (
    <ul class={`problems ${props.warning ? "tone-attention" : "tone-bad"}`}>
      {props.problems.map(({ line, message }) => (
        <li key={`${line}:${message}`}>
          <Icon of={props.warning ? TriangleAlert : CircleX} />
          {line && (
            <button type="button" class="link" onClick={() => props.show(line)}>
              Line {line}
            </button>
          )}
          <span>{message}</span>
        </li>
      ))}
    </ul>
  );
}

function SubmitForm({ source, workflow }: { source: string; workflow: Definition }) {
  const request = useRequest();
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const fields = readRunFields(new FormData(event.target as HTMLFormElement), workflow.params);
    void request.run(async () => {
      const { id } = await write<Admission>("/runs", { source, ...fields });
      navigate(href(path`/runs/${id}`));
    });
  };
  if (!useMayWrite()) return <p class="footnote">A viewer's token cannot submit.</p>;
  return (
    <form class="form" onSubmit={submit}>
      <RunFields params={workflow.params} />
      {request.error && <Failure error={request.error} />}
      <div class="actions">
        <button type="submit" class="button primary" aria-busy={request.busy}>
          <Icon of={Play} />
          Submit
        </button>
      </div>
    </form>
  );
}

export function SubmitView() {
  const source = useStore(draft);
  const editor = useRef<HTMLTextAreaElement>(null);
  const gutter = useRef<HTMLPreElement>(null);
  const request = useRequest();
  const [checked, setChecked] = useState<Validation & { source: string }>();
  const valid = checked?.source === source ? checked : undefined;
  const lines = source.split("\n");

  const validate = () =>
    request.run(async () => setChecked({ ...(await write<Validation>("/validate", { source })), source }));
  const show = (line: number) => {
    const start = lines.slice(0, line - 1).reduce((offset, text) => offset + text.length + 1, 0);
    editor.current?.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    editor.current?.focus();
  };

  const controls = (
    <div class="actions">
      {!source && (
        <button type="button" class="button small" onClick={() => draft.set(example)}>
          Use an example
        </button>
      )}
      <button
        type="button"
        class={`button small ${valid ? "" : "primary"}`}
        disabled={!source}
        aria-busy={request.busy}
        onClick={validate}
      >
        <Icon of={ListChecks} />
        Validate
      </button>
    </div>
  );
  return (
    <>
      <Header title="Submit" lead="Paste a workflow, check it, and start a run of it." />
      <div class="columns">
        <Card title="Workflow" aside={controls}>
          <div class="editor">
            <pre ref={gutter} aria-hidden="true">
              {lines.map((_, index) => index + 1).join("\n")}
            </pre>
            <textarea
              ref={editor}
              aria-label="Workflow, as YAML or JSON"
              placeholder={"jobs:\n  - id: hello\n    command: echo hello"}
              spellcheck={false}
              wrap="off"
              value={source}
              onInput={(event) => draft.set(event.currentTarget.value)}
              onScroll={(event) => gutter.current?.scrollTo(0, event.currentTarget.scrollTop)}
              onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && validate()}
            />
          </div>
        </Card>
        <Card title="Result">
          {request.error ? (
            <div role="alert">
              <Problems
                problems={request.error.problems.length > 0 ? request.error.problems : [request.error]}
                show={show}
              />
            </div>
          ) : valid ? (
            <>
              <output class="calm tone-good">
                <Icon of={CircleCheck} />
                The workflow is valid, with {plural(valid.workflow.jobs?.length ?? 0, "job")}.
              </output>
              <Problems problems={valid.warnings ?? []} warning show={show} />
              <SubmitForm source={source} workflow={valid.workflow} />
            </>
          ) : (
            <Empty icon={FileCode} title="Validate to see the graph" command="titan job submit workflow.yaml">
              A workflow that ships files needs the command line:
            </Empty>
          )}
        </Card>
      </div>
      {valid && (
        <Card title="Preview">
          <Preview workflow={valid.workflow} />
        </Card>
      )}
    </>
  );
}
