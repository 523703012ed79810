import Anser from "anser";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { useLog } from "../api/log";
import type { Job } from "../api/views";
import { Command } from "../ui/page";

/** Turns output into text nodes, with the colours and the overwritten lines of a terminal. */
function paint(text: string) {
  const lines = text.split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "");
  return Anser.ansiToJson(lines.join("\n"), { use_classes: true, remove_empty: true }).map(
    ({ content, fg, decorations }) =>
      fg || decorations.length > 0 ? (
        <span class={[fg?.replace("bright-", ""), ...decorations.map((name) => `ansi-${name}`)].join(" ")}>
          {content}
        </span>
      ) : (
        content
      ),
  );
}

/** An attempt's output. It stays at the end as more arrives, unless the reader has scrolled up. */
export function LogView({ job, attempt }: { job: Job; attempt: number }) {
  const log = useLog(job.run, job.id, attempt);
  const { text = "", cut, partial, truncated, done, error } = log ?? {};
  const pieces = useMemo(() => paint(text), [text]);
  const box = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const noteScroll = () => {
    if (box.current) atEnd.current = box.current.scrollHeight - box.current.scrollTop - box.current.clientHeight < 24;
  };
  return (
    <div class="log">
      <header>
        <span>Log of attempt {attempt}</span>
        {log && !done && <span class="following">{error ? "reconnecting" : "following"}</span>}
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div ref={box} role="log" aria-live="off" aria-label="Log" tabIndex={0} onScroll={noteScroll}>
        {partial && (
          <p>
            The log is incomplete: any further output is gone from its worker or out of reach, and the servers lack it.
          </p>
        )}
        {truncated && <p>The log is incomplete: a part of it was dropped or lost.</p>}
        {cut && (
          <p>
            For the earlier output: <Command text={`titan job logs ${job.run}/${job.id} --attempt ${attempt}`} />
          </p>
        )}
        <pre>{pieces}</pre>
        {error && <p>{error.message}</p>}
        {log && !text && !error && !partial && <p>{done ? "The attempt printed nothing." : "No output yet."}</p>}
      </div>
    </div>
  );
}
