import { href, type Query } from "../location";
import { Store } from "../store";
import type { Problem } from "./views";

/** What the API refused, or, with status 0, that no answer came. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly problems: Problem[] = [],
  ) {
    super(message);
  }

  /** Whether the same request may succeed later. A proxy answers 502 or 504 for a server that is down. */
  get retryable(): boolean {
    return this.status === 0 || this.status >= 502;
  }
}

export function asRefusal(error: unknown): Refusal {
  return error instanceof Refusal ? error : new Refusal(0, "The server does not answer.");
}

// The token stays in this tab alone, and is never a cookie: another site cannot make the browser send it.
export const token = new Store(sessionStorage.getItem("token") ?? "");
token.subscribe(() => sessionStorage.setItem("token", token.value));

/** Why the server wants a token, or undefined while it is content. */
export const challenge = new Store<Refusal | undefined>(undefined);

/** Whether reads come from this server's own copy because no leader answers. */
export const leaderless = new Store(false);

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Makes one request below /v1, and throws a Refusal unless it succeeds. */
export async function send(route: string, query: Query, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  const sent = token.value;
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  const response = await fetch(href(`/v1${route}`, query), { ...init, headers, cache: "no-store" });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  init.signal?.throwIfAborted();
  const refusal = new Refusal(response.status, problem.detail ?? `HTTP ${response.status}`, problem.problems);
  if (response.status === 401 && sent === token.value) challenge.set(refusal);
  throw refusal;
}

/** Reads from the leader or, since an outage is when people look, from this server's copy if there is none. */
export async function read<T>(route: string, query: Query, signal: AbortSignal): Promise<T> {
  try {
    const response = await send(route, query, { signal });
    if (!query.stale) leaderless.set(false);
    return await response.json();
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 503)) throw error;
    leaderless.set(true);
    return (await send(route, { ...query, stale: true }, { signal })).json();
  }
}

const writeRetryLimit = 20_000;

/** Writes, and rides out an election. Every try has the same request id, so the write happens once. */
export async function write<T>(route: string, body: object = {}, query: Query = {}): Promise<T> {
  // randomUUID is missing on a page that is served over plain HTTP to another machine.
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const headers = { "Content-Type": "application/json", "Idempotency-Key": id, "Titan-User": "dashboard" };
  const giveUp = Date.now() + writeRetryLimit;
  for (;;) {
    try {
      const response = await send(route, query, { method: "POST", headers, body: JSON.stringify(body) });
      return response.status === 204 ? (undefined as T) : await response.json();
    } catch (error) {
      const refusal = asRefusal(error);
      if (!refusal.retryable) throw refusal;
      if (Date.now() > giveUp) {
        throw new Refusal(refusal.status, "The cluster does not answer. The request may or may not have taken effect.");
      }
      await sleep(500);
    }
  }
}
