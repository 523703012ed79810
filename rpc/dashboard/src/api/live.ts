import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { href, type Query } from "../location";
import { changes } from "./events";
import { asRefusal, leaderless, type Refusal, read, sleep } from "./request";

/** The newest answer. Neither field is set until the first one comes. */
export interface Live<T> {
  data?: T;
  error?: Refusal;
}

/**
 * Loads now and after every change, until key changes. What no log entry
 * announces, such as a server's lag, also needs an interval.
 */
export function useLoader<T>(
  key: string,
  load: (signal: AbortSignal, previous?: T) => Promise<T>,
  interval?: number,
): Live<T> {
  const [state, setState] = useState<Live<T> & { key?: string }>({});
  const loader = useRef(load);
  loader.current = load;

  useLayoutEffect(() => {
    const stop = new AbortController();
    let data: T | undefined;
    let due = false;
    let busy = false;

    async function loadOnce(): Promise<void> {
      const began = performance.now();
      let error: Refusal | undefined;
      try {
        data = await loader.current(stop.signal, data);
      } catch (thrown) {
        error = asRefusal(thrown);
        if (!error.retryable) data = undefined;
      }
      if (stop.signal.aborted) return;
      setState({ key, data, error });
      const troubled = error?.retryable || leaderless.value;
      due ||= troubled;
      // Resting twice as long as the load took keeps a huge run from hogging the server and the page.
      await sleep(troubled ? 1000 : 2 * (performance.now() - began));
    }

    async function refresh(): Promise<void> {
      due = true;
      if (busy) return;
      busy = true;
      while (due && !stop.signal.aborted) {
        due = false;
        await loadOnce();
      }
      busy = false;
    }

    void refresh();
    const unsubscribe = changes.subscribe(refresh);
    const timer = interval && setInterval(() => document.hidden || refresh(), interval);
    return () => {
      stop.abort();
      unsubscribe();
      clearInterval(timer);
    };
  }, [key, interval]);

  return state.key === key ? state : {};
}

/** Keeps the answer of one route current. */
export function useLive<T>(route: string, query: Query = {}, interval?: number): Live<T> {
  return useLoader(href(route, query), (signal) => read<T>(route, query, signal), interval);
}
