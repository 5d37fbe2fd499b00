// One folder can be mounted in several places, as WSL 2 mounts the whole system again under /mnt/wslg/distro. A rule
// that holds for one of its paths must hold for all.
import { dirname, join } from "node:path";
import { isWithin } from "../../os/paths.ts";
import type { Disk, HostMount } from "../../os/disk-view.ts";

const rebase = (path: string, from: string, to: string): string => join(to, path.slice(from.length));

export interface Alias {
  path: string;
  /** What it is another name for: the path that was asked about, or something below it. */
  original: string;
}

/** Returns the function that gives the other names of a real path. */
export function aliasFinder(disk: Disk): (path: string) => Alias[] {
  const byPath = new Map<string, HostMount>();
  const byDevice = new Map<string, HostMount[]>();
  for (const mount of disk.mounts()) {
    byPath.set(mount.path, mount);
    if (!byDevice.get(mount.device)?.push(mount)) byDevice.set(mount.device, [mount]);
  }

  const repeated = disk.mounts().filter(({ device }) => (byDevice.get(device)?.length ?? 0) > 1);

  function mountOf(path: string): HostMount | undefined {
    let folder = path;
    while (!byPath.has(folder) && folder !== dirname(folder)) folder = dirname(folder);
    return byPath.get(folder);
  }

  function aliasesOf(path: string): Alias[] {
    if (!repeated.some((mount) => isWithin(path, mount.path))) return [];
    const own = mountOf(path);
    const others = own ? (byDevice.get(own.device) ?? []).filter((mount) => mount !== own) : [];
    if (!own || others.length === 0) return [];
    const inFileSystem = rebase(path, own.path, own.root);
    return others.flatMap((other) => {
      if (isWithin(inFileSystem, other.root))
        return [{ path: rebase(inFileSystem, other.root, other.path), original: path }];
      if (isWithin(other.root, inFileSystem))
        return [{ path: other.path, original: rebase(other.root, inFileSystem, path) }];
      return [];
    });
  }

  // A later mount may cover either name, which then leads to something else.
  const isSame = ({ path, original }: Alias): boolean =>
    path !== original && disk.entry(path).identity === disk.entry(original).identity;
  return (path) => aliasesOf(path).filter(isSame);
}
