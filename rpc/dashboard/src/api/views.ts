// The answers of the HTTP API, as far as the dashboard reads them. The Go
// package spec defines them. Times are RFC 3339.

export const jobStates = [
  "completed",
  "failed",
  "cancelled",
  "skipped",
  "approval",
  "running",
  "queued",
  "delayed",
  "waiting",
] as const;
export type JobState = (typeof jobStates)[number];
export type Counts = Partial<Record<JobState, number>>;

export const runStates = ["running", "completed", "failed", "cancelled"] as const;

export interface Page<T> {
  items: T[];
  next?: string;
}

export interface Problem {
  line?: number;
  message: string;
}

export interface Caller {
  name: string;
  role: "viewer" | "operator" | "admin";
  tenant: string;
  tenants: string[] | null;
}

export interface Cluster {
  leader: string;
  tolerance: number;
  servers: Server[] | null;
  workers: Worker[] | null;
}

export interface Server {
  name: string;
  address: string;
  role: string;
  healthy: boolean;
  lag: number;
  version: string;
  disk?: string;
}

export interface Worker {
  name: string;
  state: string;
  tags: string[] | null;
  exclusive?: boolean;
  reason?: string;
  slots: number;
  running: number;
}

export interface Summary {
  counts: Counts | null;
  dead_letters: number;
  ended: number;
}

export interface Run {
  id: string;
  workflow: string;
  workflow_revision?: number;
  state: (typeof runStates)[number];
  reason?: string;
  counts: Counts;
  params?: Record<string, string>;
  correlation_id?: string;
  schedule?: string;
  submitted_by?: string;
  cancelled_by?: string;
  created_at: string;
  ended_at?: string;
  deadline?: string;
  revision: number;
}

export interface Job {
  run: string;
  id: string;
  type: string;
  state: JobState;
  reason: string;
  command?: string[];
  depends_on?: string[];
  when?: string;
  requirement?: string[];
  allow_failure?: boolean;
  unplaceable?: boolean;
  items?: Counts;
  group?: string;
  item?: string;
  until?: string;
  ended_at?: string;
  outputs?: Record<string, string>;
  approval?: { message: string; decision?: string; by?: string; at?: string; comment?: string };
  cancelled_by?: string;
  attempts: Attempt[];
}

export interface Attempt {
  number: number;
  worker: string;
  outcome: string;
  exit_code: number | null;
  signal: string;
  error?: string;
  started_at: string;
  ended_at: string | null;
}

export interface Definition {
  name?: string;
  params?: Record<string, string | null>;
  jobs: { id: string; type?: string; depends_on?: string[]; each?: unknown; when?: string }[];
}

export interface Workflow {
  name: string;
  description?: string;
  revision: number;
  jobs: number;
  params?: Record<string, string | null>;
  updated_at: string;
  updated_by?: string;
  last_completed_at?: string;
  definition?: Definition;
}

export interface Schedule {
  name: string;
  cron: string;
  timezone?: string;
  missed?: string;
  overlap?: string;
  jitter?: string;
  paused?: boolean;
  action: {
    start?: { workflow: string; params?: Record<string, string> };
    http?: { connection: string; path?: string };
    nats?: { connection: string; subject: string };
    sql?: { connection: string; statement: string };
  };
  last?: Firing;
  next?: string;
}

export interface Firing {
  id: string;
  scheduled_at: string;
  fired_at: string;
  state: string;
  run: string;
  run_state?: string;
  cause: string;
  through?: string;
  reason?: string;
  reply?: string;
}

export interface Service {
  name: string;
  run: string;
  job: string;
  state: string;
  port: number;
  replicas:
    | { index: number; state: string; reason?: string; worker?: string; address?: string; restarts: number }[]
    | null;
}

export function total(counts: Counts): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

export function hasEnded(state: JobState): boolean {
  return state === "completed" || state === "failed" || state === "skipped" || state === "cancelled";
}
