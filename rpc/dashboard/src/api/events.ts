import { createParser } from "eventsource-parser";
import { Store } from "../store";
import { send, sleep } from "./request";

/** Rises whenever the cluster's state may have changed. */
export const changes = new Store(0);

export const stream = new Store<"connecting" | "live" | "lost">("connecting");

// The server says something every 15 seconds, so a longer silence is a dead connection.
const silence = 40_000;

function changed(): void {
  changes.set(changes.value + 1);
}

// EventSource cannot send a token. The stream is this server's own, so it outlives a leader.
async function listen(stop: AbortSignal): Promise<void> {
  const quiet = new AbortController();
  const response = await send("/events", { stale: true }, { signal: AbortSignal.any([stop, quiet.signal]) });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  const parser = createParser({ onEvent: changed });
  stream.set("live");
  changed();
  while (reader) {
    const timer = setTimeout(() => quiet.abort(), silence);
    const { done, value } = await reader.read().finally(() => clearTimeout(timer));
    if (done) return;
    parser.feed(value);
  }
}

async function keepListening(stop: AbortSignal): Promise<void> {
  while (!stop.aborted) {
    await listen(stop).catch(() => stop.aborted || stream.set("lost"));
    await sleep(1000);
  }
}

/**
 * Listens for changes until the returned function is called. A hidden tab lets
 * go of its stream, since a browser has only six connections to a server.
 */
export function watchChanges(): () => void {
  let current = new AbortController();
  const restart = () => {
    current.abort();
    current = new AbortController();
    if (!document.hidden) void keepListening(current.signal);
  };
  restart();
  document.addEventListener("visibilitychange", restart);
  return () => {
    current.abort();
    document.removeEventListener("visibilitychange", restart);
  };
}
