// The address says what is on show, so a reload, Back and a bookmark all lead to the same place.
import { Store } from "./store.ts";

const BASE = "/console";

export interface Place {
  /** The parts of the path after `/console`. */
  parts: string[];
  search: URLSearchParams;
  /** Tells apart the entries of the browser's history, also those of one address. */
  visit: unknown;
}

function here(): Place {
  if (history.state === null) history.replaceState(Math.random(), "");
  // No part needs an escape, and one that has any names nothing.
  const parts = location.pathname.slice(BASE.length).split("/").filter(Boolean);
  return { parts, search: new URLSearchParams(location.search), visit: history.state };
}

export const place = new Store(here());
addEventListener("popstate", () => place.set(here()));

export function addressOf(...parts: (string | number)[]): string {
  return [BASE, ...parts.map((part) => encodeURIComponent(part))].join("/");
}

/** Job ids start again when a session does, so the address holds the job's start too. */
export function outputAddress(session: string, job: string, started: string): string {
  return `${addressOf("sessions", session, "output", job)}?${new URLSearchParams({ at: started })}`;
}

export function goTo(address: string, how: "push" | "replace" = "push"): void {
  if (how === "push") history.pushState(null, "", address);
  else history.replaceState(null, "", address);
  place.set(here());
}
