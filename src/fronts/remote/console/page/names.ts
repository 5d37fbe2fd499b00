// How sessions, clients and paths are named. Two of one name must differ, so a name carries part of its id.
import { visible } from "../../../../base/text.ts";
import type { Client } from "../../../../protocol/messages.ts";
import type { SessionSummary } from "../wire.ts";

const TAG_LENGTH = 4;

export function sessionName({ cwd, machine }: SessionSummary): string {
  const folder = cwd.split(/[\\/]/).findLast(Boolean) ?? cwd;
  return visible(machine === undefined ? folder : `${folder} on ${machine}`);
}

export function clientName({ id, name }: Client): string {
  return visible(`${name} (${id.slice(0, TAG_LENGTH)})`);
}

/** The session may be on Windows, whatever this browser runs on. */
export function shortPath(path: string, cwd: string): string {
  if (path === cwd) return ".";
  return path.startsWith(`${cwd}/`) || path.startsWith(`${cwd}\\`) ? path.slice(cwd.length + 1) : path;
}
