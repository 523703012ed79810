import { type Live, useLoader } from "../api/live";
import { read } from "../api/request";
import type { Job, Page, Run } from "../api/views";
import { href, path } from "../location";

const pageOfJobs = 10_000;

/** Keeps a run's jobs current, less the items of its fan-outs. They are read again only when the run has changed. */
export function useJobs(run: string): Live<{ revision: number; jobs: Job[] }> {
  const route = path`/runs/${run}`;
  return useLoader(href(route), async (signal, previous) => {
    const { revision, counts } = await read<Run>(route, { jobs: 0 }, signal);
    // Whether a worker fits a queued job changes with the workers, and not with the run.
    if (previous?.revision === revision && !counts.queued) return previous;
    let jobs: Job[] = [];
    let cursor: string | undefined;
    do {
      const page = await read<Page<Job>>(`${route}/jobs`, { folded: true, limit: pageOfJobs, cursor }, signal);
      jobs = jobs.concat(page.items);
      cursor = page.next;
    } while (cursor);
    return { revision, jobs };
  });
}
