// The answers of the HTTP API, under the short names that the dashboard uses.
import type * as api from "./schemas";

export type {
  Attempt,
  Caller,
  ClusterStatus as Cluster,
  Firing,
  Intervention,
  JobStatus as Job,
  Problem,
  RunStatus as Run,
  ScheduleStatus as Schedule,
  ServerStatus as Server,
  ServiceStatus as Service,
  Summary,
  WorkerStatus as Worker,
  Workflow as Definition,
  WorkflowStatus as Workflow,
} from "./schemas";

export type JobState = api.JobStatus["state"];
export type Counts = api.RunStatus["counts"];
/** The document has a page for each kind of item, all of one shape. */
export type Page<T> = Omit<api.PageRunStatus, "items"> & { items: T[] };

/** Lists a type's values in the order given. Leaving one out does not compile. */
function inOrder<T extends string>(values: Record<T, true>): T[] {
  return Object.keys(values) as T[];
}

export const jobStates = inOrder<JobState>({
  completed: true,
  failed: true,
  cancelled: true,
  skipped: true,
  approval: true,
  running: true,
  queued: true,
  delayed: true,
  waiting: true,
});

export const runStates = inOrder<api.RunStatus["state"]>({
  running: true,
  completed: true,
  failed: true,
  cancelled: true,
});

export function total(counts: Counts): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

export function hasEnded(state: JobState): boolean {
  return state === "completed" || state === "failed" || state === "skipped" || state === "cancelled";
}
