import { Ban, Check, RotateCcw, X } from "lucide";
import { type Refusal, write } from "../api/request";
import { hasEnded, type Job, type Run } from "../api/views";
import { path } from "../location";
import { Action } from "../ui/action";

interface Target {
  route: string;
  name: string;
  small?: boolean;
}

function forceField(error?: Refusal) {
  if (!error?.message.includes("force")) return null;
  return (
    <label class="check">
      <input type="checkbox" name="force" /> Force the retry
    </label>
  );
}

function Retry({ route, name, small, detail }: Target & { detail: string }) {
  return (
    <Action
      icon={RotateCcw}
      label="Retry"
      small={small}
      title={`Retry ${name}?`}
      detail={detail}
      fields={forceField}
      perform={(form) => write(`${route}/retry`, {}, { force: form.has("force") })}
    />
  );
}

function Cancel({ route, name, small, label, detail }: Target & { label: string; detail: string }) {
  return (
    <Action
      icon={Ban}
      label={label}
      kind="danger"
      small={small}
      title={`Cancel ${name}?`}
      detail={detail}
      perform={() => write(`${route}/cancel`)}
    />
  );
}

function commentField() {
  return (
    <label class="field">
      <span>
        Comment <span class="faint">optional</span>
      </span>
      <input name="comment" autocomplete="off" />
    </label>
  );
}

function jobTarget(job: Job): Target {
  return { route: path`/runs/${job.run}/jobs/${job.id}`, name: `${job.run}/${job.id}`, small: true };
}

export function Decision({ job }: { job: Job }) {
  const { route, name } = jobTarget(job);
  const shared = { small: true, detail: job.approval?.message ?? "", fields: commentField };
  const decide = (verb: string) => (form: FormData) => write(`${route}/${verb}`, { comment: form.get("comment") });
  return (
    <>
      <Action {...shared} icon={X} label="Reject" kind="danger" title={`Reject ${name}?`} perform={decide("reject")} />
      <Action
        {...shared}
        icon={Check}
        label="Approve"
        kind="primary"
        title={`Approve ${name}?`}
        perform={decide("approve")}
      />
    </>
  );
}

/** Retry for a job that has ended, and cancel for one that has not. */
export function JobAction({ job }: { job: Job }) {
  return hasEnded(job.state) ? (
    <Retry {...jobTarget(job)} detail="The job and all of its descendants run again. The rest of the run is kept." />
  ) : (
    <Cancel
      {...jobTarget(job)}
      label="Cancel job"
      detail="The job and all of its descendants are cancelled. A running attempt is killed."
    />
  );
}

export function RunActions({ run }: { run: Run }) {
  const target = { route: path`/runs/${run.id}`, name: run.id };
  return (
    <>
      {Boolean(run.counts.failed || run.counts.cancelled) && (
        <Retry
          {...target}
          detail="Its failed and cancelled jobs run again, with their descendants. The rest is kept."
        />
      )}
      {run.state === "running" && (
        <Cancel
          {...target}
          label="Cancel run"
          detail="Every job that has not ended is cancelled. Running attempts are killed."
        />
      )}
    </>
  );
}
