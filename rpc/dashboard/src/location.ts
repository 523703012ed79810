import { Store, useStore } from "./store";

export type Query = Record<string, string | number | boolean | undefined>;

const address = new Store(new URL(location.href));
addEventListener("popstate", () => address.set(new URL(location.href)));

export function useAddress(): URL {
  return useStore(address);
}

/** Reads one parameter of the page's URL; an absent one is empty. */
export function useParameter(name: string): string {
  return useAddress().searchParams.get(name) ?? "";
}

/** A template tag that escapes each value as one segment of a path. */
export function path(parts: TemplateStringsArray, ...names: string[]): string {
  return String.raw(parts, ...names.map((name) => encodeURIComponent(name).replaceAll("%40", "@")));
}

/** The URL of a view or of an API route, in the tenant of the current view. */
export function href(pathname: string, query: Query = {}): string {
  const search = new URLSearchParams();
  const tenant = address.value.searchParams.get("tenant") ?? undefined;
  for (const [name, value] of Object.entries<Query[string]>({ tenant, ...query })) {
    if (value !== undefined && value !== "" && value !== false) search.set(name, String(value));
  }
  return search.size > 0 ? `${pathname}?${search}` : pathname;
}

/** The URL of the current view with some parameters changed. */
export function amended(query: Query): string {
  return href(address.value.pathname, { ...Object.fromEntries(address.value.searchParams), ...query });
}

export function navigate(to: string): void {
  const from = address.value;
  history.pushState(null, "", to);
  address.set(new URL(location.href));
  if (from.pathname === location.pathname) return;
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
}

/** Follows a plain click on a link to another view without loading the page again. */
export function followLink(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const to = link?.getAttribute("href");
  if (!to?.startsWith("/") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(to);
}
