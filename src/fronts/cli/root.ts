import { absolutePath } from "../../os/paths.ts";
import { PaddockError } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import type { Locations } from "../../os/locations.ts";

/** The real path of the folder that `--root` names. */
export function checkRoot(name: string, { home }: Locations): string {
  const root = absolutePath(name, { cwd: process.cwd(), home });
  const disk = new DiskSnapshot();
  const path = disk.realPath(root);
  if (disk.stats(path)?.isDirectory()) return path;
  throw new PaddockError(
    "not_found",
    `--root ${root} is not a folder.`,
    "Give the project's absolute path: a client may start Paddock anywhere.",
  );
}
