// A read-only mount does not stop connect(), so each socket that the host listens on is masked.
import { dirname, join } from "node:path";
import type { DiskSnapshot } from "../../../os/disk.ts";
import { boundSocketPaths } from "../../../os/linux.ts";
import { isWithin } from "../../../os/paths.ts";
import { aliasFinder } from "../../policy/aliases.ts";
import { showsHost, type RuleSet } from "../../policy/rules.ts";
import { isReachable } from "./reach.ts";

export interface HostSocket {
  path: string;
  identity?: string;
}

export function findHostSockets(rules: RuleSet, disk: DiskSnapshot): HostSocket[] {
  const isVisible = (path: string): boolean => showsHost(rules.ruleFor(path)) && !isWithin(path, "/dev");
  const isSocket = (path: string): boolean => disk.entry(path).kind === "socket";
  const bound = boundSocketPaths().map((path) => disk.realPath(path));
  // The kernel keeps the name that a socket was bound to. ssh and others then rename it, in the same folder.
  const renamedIn = new Set(bound.filter((path) => isVisible(path) && !isSocket(path)).map((path) => dirname(path)));
  const renamed = [...renamedIn].flatMap((folder) =>
    disk.children(folder).flatMap(({ name, kind }) => (kind === "socket" ? [join(folder, name)] : [])),
  );
  const aliasesOf = aliasFinder(disk);
  const names = [...bound, ...renamed].flatMap((path) => [path, ...aliasesOf(path).map((alias) => alias.path)]);
  return [...new Set(names)]
    .filter((path) => isVisible(path) && isSocket(path) && isReachable(disk, path))
    .map((path) => ({ path, identity: disk.entry(path).identity }));
}
