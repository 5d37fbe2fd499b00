// Dotfile managers leave symlinks in a secret folder, and keep the keys elsewhere. Hiding the folder alone would hide
// only the links.
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../os/paths.ts";
import type { Disk } from "../../os/disk-view.ts";

/** A search runs before every command, so it lists only this many folders of a location, the shallowest first. */
const MAX_FOLDERS = 64;
/** Tools keep their code and their logs beside their keys. */
const BULK = /^(\.git|bin|lib|lib64|node_modules|virtenv|cliextensions|plugins|(http-)?cache|logs|commands|telemetry)$/;
/** What every program needs is no secret, even where a secret folder links to it. */
const SYSTEM = /^\/(usr|bin|sbin|lib\w*|dev|proc|sys|etc\/(ssl\/cert|pki\/(ca-trust|tls\/cert)))(\/|s\b|\.pem$|$)/;

export function mayBeSecret(target: string, home: string, disk: Disk): boolean {
  const { kind } = disk.entry(target);
  if (kind !== "file" && kind !== "directory") return false;
  const isTopFolder = kind === "directory" && dirname(dirname(target)) === dirname(target);
  const isProgram = basename(dirname(target)) === "bin";
  return !isTopFolder && !isProgram && !SYSTEM.test(target) && !isWithin(home, target);
}

/** The real paths outside `folder` that its symlinks lead to. Both `folder` and `home` are real paths. */
export function findLinkTargets(folder: string, reach: "top" | "deep", home: string, disk: Disk): string[] {
  const targets: string[] = [];
  const folders = [folder];
  for (const parent of folders) {
    for (const { name, kind } of disk.children(parent)) {
      if (kind !== "directory" && kind !== "symlink") continue;
      let path = join(parent, name);
      if (kind === "symlink") {
        path = disk.realPath(path);
        if (isWithin(path, folder) || targets.includes(path) || !mayBeSecret(path, home, disk)) continue;
        targets.push(path);
        if (disk.entry(path).kind !== "directory") continue;
      }
      if (reach === "deep" && folders.length < MAX_FOLDERS && !BULK.test(name)) folders.push(path);
    }
  }
  return targets;
}
