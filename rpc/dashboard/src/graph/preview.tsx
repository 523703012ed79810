import { Hand, Layers, Radio, SquareTerminal } from "lucide";
import { useMemo } from "preact/hooks";
import type { Job } from "../api/schemas";
import type { Definition } from "../api/views";
import { plural } from "../ui/format";
import { Icon } from "../ui/icon";
import { Canvas, Label } from "./canvas";
import { fold } from "./fold";

function describe(jobs: Job[]) {
  const [job] = jobs;
  if (!job || jobs.length > 1) return { icon: Layers, text: plural(jobs.length, "job") };
  const when = job.when && job.when !== "success" ? ` · when ${job.when}` : "";
  if (job.each !== undefined) return { icon: Layers, text: `fan-out${when}` };
  if (job.type === "gate") return { icon: Hand, text: `gate${when}` };
  if (job.type === "service") return { icon: Radio, text: `service${when}` };
  return { icon: SquareTerminal, text: `command${when}` };
}

/** The document cannot require an id, since on_failure is a job without one. */
function vertices({ jobs }: Definition) {
  return (jobs ?? []).map((job) => ({ ...job, id: job.id ?? "", depends_on: job.depends_on ?? [] }));
}

/** The graph of a workflow, which has no states. */
export function Preview({ workflow }: { workflow: Definition }) {
  const graph = useMemo(() => fold(vertices(workflow)), [workflow]);
  return (
    <Canvas graph={graph}>
      {({ label, jobs }) => {
        const { icon, text } = describe(jobs);
        return (
          <div class={`node ${icon === Layers ? "stack" : ""}`} title={label}>
            <span class="node-name">
              <Icon of={icon} />
              <Label text={label} />
            </span>
            <span class="node-note">{text}</span>
          </div>
        );
      }}
    </Canvas>
  );
}
