// A read-only mount does not stop connect(), so each socket that the host listens on is masked.
import { dirname, join } from "node:path";
import type { DiskSnapshot } from "../../../os/disk.ts";
import { boundSocketPaths } from "../../../os/linux.ts";
import { ancestorsOf, isWithin } from "../../../os/paths.ts";
import { aliasFinder } from "../../policy/aliases.ts";
import { showsHost, type RuleSet } from "../../policy/rules.ts";

export interface HostSocket {
  path: string;
  identity?: string;
}

/** Root in the sandbox has no power over other users' folders, and neither has bwrap. */
function isReachable(disk: DiskSnapshot, path: string): boolean {
  if (process.getuid?.() !== 0) return true;
  return ancestorsOf(path).every((folder) => {
    const { uid = 0, gid = 0, mode = 0 } = disk.stats(folder) ?? {};
    return uid === 0 || (mode & (process.getgroups?.().includes(gid) || gid === 0 ? 0o010 : 0o001)) !== 0;
  });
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
