// Which files hold secrets at this moment.
import type { Disk } from "./disk.ts";
import { redact } from "./redact.ts";
import type { SecretLocations } from "./secrets.ts";

export interface SecretFile {
  /** A name, which may pass through symlinks. It need not exist. */
  path: string;
  /** What the file is to show. Without it, the file or folder is hidden. */
  redacted?: string;
}

export interface SecretContext {
  /**
   * The configuration files of the known repositories. Give none for a backend without mounts: it could only hide such
   * a file, and git does not run without it.
   */
  gitConfigs: readonly string[];
}

export function findSecretFiles(locations: SecretLocations, disk: Disk, _context: SecretContext): SecretFile[] {
  const found: SecretFile[] = [...locations.credentials, ...locations.appData].map((path) => ({ path }));
  for (const { path } of locations.settingsFiles.filter(({ format }) => format !== "shell")) {
    const text = disk.read(disk.realPath(path));
    if (text !== undefined && redact(text) !== text) found.push({ path, redacted: redact(text) });
  }
  return found;
}
