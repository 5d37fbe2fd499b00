// What `paddock sandbox` says of a denial: the flags that would allow it.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { shellQuote } from "../../base/text.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { displayPath, isWithin, type Origin } from "../../os/paths.ts";
import type { AccessRequest, Denial } from "../../protocol/grants.ts";

const WHAT = { write: "blocked writing", read: "blocked reading", network: "blocked a connection to", env: "withheld" };

/** A list replaces the configured one, so the flag repeats what is there. */
function listFlags(key: string, configured: string[], added: string[] | undefined): string[] {
  if (!added) return [];
  const items = [...configured, ...added].map((item) => (/^[\w./~][\w./-]*$/.test(item) ? item : JSON.stringify(item)));
  return [`-c ${shellQuote(`sandbox.${key}=[${items.join(",")}]`)}`];
}

/** A writable root must exist. For a new file that is its folder, unless that holds the home folder. */
function writeFlag(path: string, isNewFile: boolean, origin: Origin): string {
  const root = isNewFile && !isWithin(origin.home, dirname(path)) ? dirname(path) : path;
  const name = shellQuote(displayPath(root, { ...origin, home: "/" }));
  const first = existsSync(root) ? "" : `${isNewFile ? "touch" : "mkdir"} ${name}, and then `;
  return `${first}--writable-root ${name}`;
}

function flagsFor(request: AccessRequest, { filesystem, network, environment }: Settings, origin: Origin): string[] {
  const { write, create, read, sockets, devices, hosts, host_ports = [], env } = request;
  return [
    ...(write ?? devices ?? []).map((path) => writeFlag(path, create === "file", origin)),
    ...listFlags("filesystem.read_only", filesystem.read_only, read ?? sockets),
    ...listFlags("network.proxy.domains.allow", network.allow, hosts),
    ...listFlags("environment.pass", environment.pass, env),
    ...host_ports.map((port) => `--host-port ${port}`),
  ];
}

export function describeDenial({ kind, target, request }: Denial, settings: Settings, origin: Origin): string {
  const flags = request ? ` To allow it: ${flagsFor(request, settings, origin).join(" ")}` : "";
  return `the sandbox ${WHAT[kind]} ${target}.${flags}`;
}
