// How sessions, clients and paths are named. Two of one name must differ, so a name carries part of its id.
import { visible } from "../../../../base/text.ts";
import type { Client } from "../../../../protocol/messages.ts";
import { taggedName } from "../../../../protocol/tagged-name.ts";
import type { SessionSummary } from "../wire.ts";

export function sessionName({ cwd, machine }: SessionSummary): string {
  const folder = cwd.split(/[\\/]/).findLast(Boolean) ?? cwd;
  return visible(machine === undefined ? folder : `${folder} on ${machine}`);
}

export function clientName(client: Client): string {
  return visible(taggedName(client));
}

/** The session may be on Windows, whatever this browser runs on. */
export function shortPath(path: string, cwd: string): string {
  if (path === cwd) return ".";
  return path.startsWith(`${cwd}/`) || path.startsWith(`${cwd}\\`) ? path.slice(cwd.length + 1) : path;
}
