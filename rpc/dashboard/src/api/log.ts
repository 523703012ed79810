import { useEffect, useState } from "preact/hooks";
import { path } from "../location";
import { asRefusal, type Refusal, send, sleep } from "./request";

const tailLines = 2000;
/** The search for so few lines goes back no further than one chunk. */
const oneChunkLines = 64;
const keptCharacters = 200_000;

export interface Log {
  text: string;
  /** Whether there is earlier output than text. */
  cut: boolean;
  /** Whether the end of the log, or all of it, is or may be missing. */
  partial?: boolean;
  /** Whether a part of what was read was dropped or lost. */
  truncated?: boolean;
  done: boolean;
  error?: Refusal;
}

async function follow(route: string, attempt: number, signal: AbortSignal, show: (log: Log) => void): Promise<void> {
  const decoder = new TextDecoder();
  let log: Log = { text: "", cut: false, done: false };
  let offset: string | undefined;
  let tail = tailLines;
  while (!signal.aborted && !log.done) {
    let rest = 150;
    try {
      const query = offset === undefined ? { attempt, tail } : { attempt, offset, wait: "20s" };
      const response = await send(route, query, { signal });
      const bytes = await response.arrayBuffer();
      const next = response.headers.get("Titan-Next-Offset") ?? "0";
      const done = response.headers.get("Titan-Done") === "true";
      const text = (offset === undefined ? "" : log.text) + decoder.decode(bytes, { stream: !done });
      const cut = Number(next) > bytes.byteLength && (offset === undefined || log.cut);
      const partial = response.headers.has("Titan-Partial");
      const truncated = log.truncated || response.headers.has("Titan-Truncated");
      log = { partial, truncated, text: text.slice(-keptCharacters), cut: cut || text.length > keptCharacters, done };
      // A job can print faster than this reads. The page keeps only the end, so it jumps there.
      // It asks for fewer lines each time, or long ones would have it land on the same spot for ever.
      const behind = offset !== undefined && bytes.byteLength > keptCharacters;
      if (offset !== undefined) tail = behind ? Math.max(tail >> 2, oneChunkLines) : tailLines;
      offset = behind ? undefined : next;
    } catch (thrown) {
      const error = asRefusal(thrown);
      log = { ...log, error, done: !error.retryable };
      rest = 1000;
    }
    if (!signal.aborted) show(log);
    // A hidden tab does not hold one of the browser's few connections.
    do await sleep(rest);
    while (document.hidden && !signal.aborted);
  }
}

/** Follows the end of one attempt's output, and picks up where it was after a leader change. */
export function useLog(run: string, job: string, attempt: number): Log | undefined {
  const [log, setLog] = useState<Log>();
  useEffect(() => {
    const stop = new AbortController();
    setLog(undefined);
    void follow(path`/runs/${run}/jobs/${job}/log`, attempt, stop.signal, setLog);
    return () => stop.abort();
  }, [run, job, attempt]);
  return log;
}
