import { ChartGantt } from "lucide";
import { useMemo } from "preact/hooks";
import { useLive } from "../api/live";
import type { Attempt, Job, Page, Run } from "../api/views";
import { path, useParameter } from "../location";
import { duration, number, plural } from "../ui/format";
import { Empty, Loaded } from "../ui/page";
import { StateIcon, tone } from "../ui/state";
import { useNow } from "../ui/time";
import { selecting } from "./graph";

/** More bars than this would be too thin to see, and slow to draw. */
const mostJobs = 2000;

interface Span {
  job: string;
  attempt: Attempt;
  start: number;
  /** Infinite while the attempt runs. */
  end: number;
  lane: number;
}

/** Groups attempts by worker, and gives those that overlap lanes of their own. */
function arrange(jobs: Job[]) {
  const spans: Span[] = jobs
    .flatMap((job) => job.attempts.map((attempt) => ({ job: job.id, attempt })))
    .map((span) => ({
      ...span,
      start: Date.parse(span.attempt.started_at),
      end: span.attempt.ended_at ? Date.parse(span.attempt.ended_at) : Infinity,
      lane: 0,
    }))
    .sort((a, b) => a.start - b.start);
  const workers = [...Map.groupBy(spans, (span) => span.attempt.worker)].map(([name, own]) => {
    const freeAt: number[] = [];
    for (const span of own) {
      const free = freeAt.findIndex((time) => time <= span.start);
      span.lane = free < 0 ? freeAt.length : free;
      freeAt[span.lane] = span.end;
    }
    return { name, spans: own, lanes: freeAt.length };
  });
  return {
    workers: workers.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true })),
    first: spans[0]?.start ?? 0,
    last: spans.reduce((last, span) => Math.max(last, span.end), 0),
  };
}

/** Round offsets, in milliseconds, that divide a length into at most eight parts. */
function ticks(length: number): number[] {
  const seconds = [
    0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600,
  ];
  const day = 86_400_000;
  const step = seconds.map((s) => s * 1000).find((ms) => length / ms <= 8) ?? Math.ceil(length / 8 / day) * day;
  return Array.from({ length: Math.ceil((0.96 * length) / step) }, (_, index) => index * step);
}

function Chart({ page }: { page: Page<Job> }) {
  const { workers, first, last } = useMemo(() => arrange(page.items), [page]);
  const selected = useParameter("job");
  const now = useNow();
  if (workers.length === 0) return <Empty icon={ChartGantt} title="No attempt has started" />;
  const end = last === Infinity ? now : last;
  const length = Math.max(1, end - first);
  const share = (milliseconds: number) => `${(100 * milliseconds) / length}%`;
  const marks = ticks(length);
  return (
    <div class="timeline">
      <div class="axis">
        <span>Worker</span>
        <div class="track">
          {marks.map((mark) => (
            <span key={mark} class="mark" style={{ left: share(mark) }}>
              {mark === 0 ? "0" : duration(mark)}
            </span>
          ))}
        </div>
      </div>
      {workers.map(({ name, spans, lanes }) => (
        <div key={name}>
          <span>
            <strong>{name}</strong>
            <small>{plural(spans.length, "attempt")}</small>
          </span>
          <div class="track" style={{ "--lanes": lanes }}>
            {marks.map((mark) => (
              <span key={mark} class="mark" style={{ left: share(mark) }} />
            ))}
            {spans.map(({ job, attempt, start, end: own, lane }) => {
              const state = attempt.outcome || "running";
              const took = Math.min(own, end) - start;
              const text = `${job}, attempt ${attempt.number}: ${state}, ${duration(took)}`;
              return (
                <a
                  key={`${job}/${attempt.number}`}
                  class={`span ${tone(state)}`}
                  href={`${selecting({ job })}&attempt=${attempt.number}`}
                  title={text}
                  aria-label={text}
                  aria-current={job === selected}
                  style={{ left: share(start - first), width: share(took), "--lane": lane }}
                >
                  {took > length / 50 && <StateIcon state={state} />}
                  {took > length / 20 && <span>{job}</span>}
                </a>
              );
            })}
          </div>
        </div>
      ))}
      {page.next && <p class="footnote">These are the attempts of the run's first {number(mostJobs)} jobs.</p>}
    </div>
  );
}

/** Which worker ran which attempt, and when. */
export function Timeline({ run }: { run: Run }) {
  const live = useLive<Page<Job>>(path`/runs/${run.id}/jobs`, { limit: mostJobs });
  return <Loaded live={live}>{(page) => <Chart page={page} />}</Loaded>;
}
