import { Store, useStore } from "../store";
import { duration, instant, relative } from "./format";

const ticks = new Store(0);
setInterval(() => document.hidden || ticks.set(ticks.value + 1), 1000);

/** The time, with a redraw every second. */
export function useNow(): number {
  useStore(ticks);
  return Date.now();
}

export function Time({ at }: { at?: string }) {
  const now = useNow();
  if (!at) return <span class="faint">–</span>;
  return (
    <time dateTime={at} title={instant(at)}>
      {relative(Date.parse(at) - now)}
    </time>
  );
}

/** How long something took, or has taken so far. */
export function Elapsed({ from, to }: { from: string; to?: string | null }) {
  const now = useNow();
  const start = Date.parse(from);
  const seconds = Math.floor((now - start) / 1000);
  return <span>{to ? duration(Date.parse(to) - start) : seconds < 1 ? "0s" : duration(seconds * 1000)}</span>;
}
