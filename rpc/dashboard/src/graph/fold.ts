// Folds a graph of any size into one that a person can read and that the
// layout can place at once. Only jobs of one depth, or of one span of depths,
// share a node, so the result has no cycle.

export interface Vertex {
  id: string;
  depends_on?: string[];
}

export interface Fold<T> {
  /** The id of the first job. */
  key: string;
  label: string;
  jobs: T[];
}

export interface Folded<T> {
  nodes: Fold<T>[];
  /** Pairs of indexes into nodes, the parent first. */
  edges: [number, number][];
}

/** The most nodes that stand side by side. */
const widest = 8;
/** The fewest jobs that are worth a fold. */
const fewest = 3;
/** The layout's time grows with the nodes and the columns that each edge crosses. This bounds their sum. */
const budget = 500;

/** Sorts the jobs by their longest path from a root, keeping their order within a depth. */
function byDepth<T extends Vertex>(jobs: T[]): T[][] {
  const entries = new Map(jobs.map((job) => [job.id, { job, depth: 0, unmet: 0, children: [] as string[] }]));
  for (const entry of entries.values()) {
    for (const id of entry.job.depends_on ?? []) {
      if (entries.get(id)?.children.push(entry.job.id)) entry.unmet++;
    }
  }
  const ready = [...entries.values()].filter((entry) => entry.unmet === 0);
  for (const parent of ready) {
    for (const id of parent.children) {
      const child = entries.get(id);
      if (!child) continue;
      child.depth = Math.max(child.depth, parent.depth + 1);
      if (--child.unmet === 0) ready.push(child);
    }
  }
  const levels = Map.groupBy(entries.values(), (entry) => entry.depth);
  return Array.from({ length: levels.size }, (_, depth) => levels.get(depth)?.map((entry) => entry.job) ?? []);
}

/** The name that numbered jobs share: shard-* for shard-1 and shard-2. */
function pattern(job: Vertex): string {
  return job.id.replace(/\d+/g, "*");
}

/** Folds a level that is too wide: first jobs that are named alike, then those with the same parents, then all. */
function narrow<T extends Vertex>(level: T[]): T[][] {
  const folds: T[][] = [];
  let loose = level;
  for (const likeness of [pattern, (job: T) => job.depends_on?.join() ?? "", () => ""]) {
    if (folds.length + loose.length <= widest) break;
    const groups = [...Map.groupBy(loose, likeness).values()];
    for (const group of groups) if (group.length >= fewest) folds.push(group);
    loose = groups.filter((group) => group.length < fewest).flat();
  }
  return folds.length + loose.length > widest ? [level] : [...folds, ...loose.map((job) => [job])];
}

function label(jobs: Vertex[]): string {
  const [first] = jobs;
  if (!first || jobs.length === 1) return first?.id ?? "";
  const shared = pattern(first);
  return jobs.every((job) => pattern(job) === shared) ? shared : `${first.id}, …`;
}

/** Joins the groups of each column by edges, and says what that would cost to lay out. */
function connect<T extends Vertex>(columns: T[][][]): Folded<T> & { cost: number } {
  const nodes: Fold<T>[] = [];
  const places = new Map<string, { node: number; column: number }>();
  columns.forEach((groups, column) => {
    for (const jobs of groups) {
      const place = { node: nodes.length, column };
      for (const job of jobs) places.set(job.id, place);
      nodes.push({ key: jobs[0]?.id ?? "", label: label(jobs), jobs });
    }
  });
  const edges: [number, number][] = [];
  let cost = nodes.length;
  for (const { key, jobs } of nodes) {
    const to = places.get(key);
    for (const from of new Set(jobs.flatMap((job) => job.depends_on ?? []).map((id) => places.get(id)))) {
      if (!from || !to || from === to) continue;
      edges.push([from.node, to.node]);
      cost += to.column - from.column;
    }
  }
  return { nodes, edges, cost };
}

export function fold<T extends Vertex>(jobs: T[]): Folded<T> {
  const levels = byDepth(jobs);
  let graph = connect(levels.map(narrow));
  // What is still too deep or too tangled becomes a row of stages, each a span of depths.
  for (let stages = 24; graph.cost > budget; stages /= 2) {
    const span = Math.ceil(levels.length / stages);
    const spans = Map.groupBy(levels, (_, depth) => Math.floor(depth / span));
    graph = connect([...spans.values()].map((stage) => [stage.flat()]));
  }
  return graph;
}
