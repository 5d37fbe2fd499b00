// The ports of this user's running consoles. No session lets its sandbox reach one.
import { closeSync, openSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { unless } from "../../base/errors.ts";
import { tryLock } from "../../os/libc.ts";
import { ensureRuntimeFolder, type Locations } from "../../os/locations.ts";

const PREFIX = "console-";

/** Returns the function that releases it. */
export function reserveConsolePort(locations: Locations, port: number): () => void {
  const path = join(ensureRuntimeFolder(locations), PREFIX + port);
  const fd = openSync(path, "a+", 0o600);
  tryLock(fd, "shared");
  return () => {
    closeSync(fd);
    if (!isConsolePort(locations, port)) rmSync(path, { force: true });
  };
}

export function isConsolePort({ runtime }: Locations, port: number): boolean {
  const fd = unless(["ENOENT"], () => openSync(join(runtime, PREFIX + port), "r"));
  if (fd === undefined) return false;
  try {
    return !tryLock(fd, "exclusive");
  } finally {
    closeSync(fd);
  }
}

export function consolePorts(locations: Locations): number[] {
  return (unless(["ENOENT"], () => readdirSync(locations.runtime)) ?? [])
    .filter((name) => name.startsWith(PREFIX))
    .map((name) => Number(name.slice(PREFIX.length)))
    .filter((port) => isConsolePort(locations, port));
}
