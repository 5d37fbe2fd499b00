// The system's SSH settings, as commands see them.
//
// Root's files look ownerless in a user namespace, and ssh refuses an included file like that, so each is shown as a
// copy. The proxy comes last, where any setting of the person's wins over it.
import { basename, dirname, resolve } from "node:path";
import type { Disk } from "../../os/disk-view.ts";
import { readGitConfig } from "./git-config.ts";
import { matchesGlob } from "./globs.ts";

const SYSTEM_CONFIG = "/etc/ssh/ssh_config";
const INCLUDE = /^[ \t]*include[ \t=]+(.*)$/gim;

function includesOf(text: string, disk: Disk, base: string): string[] {
  const words = Array.from(text.matchAll(INCLUDE), ([, list = ""]) => list.match(/"[^"]*"|[^\s"#]+/g) ?? []).flat();
  return words.flatMap((word) => {
    const pattern = resolve(base, word.replaceAll('"', ""));
    const glob = { base: disk.realPath(dirname(pattern)), parts: [basename(pattern)] };
    const paths = disk.list(glob.base).map((name) => resolve(glob.base, name));
    return paths.filter((path) => matchesGlob(glob, path)).map((path) => disk.realPath(path));
  });
}

export function systemSshFiles(
  disk: Disk,
  proxyCommand: string | undefined,
  config: string = SYSTEM_CONFIG,
): { path: string; content: string }[] {
  const main = disk.realPath(config);
  const paths = new Set([main]);
  const files: { path: string; content: string }[] = [];
  for (const path of paths) {
    const content = disk.read(path);
    if (content === undefined) continue;
    for (const included of includesOf(content, disk, dirname(config))) paths.add(included);
    if (path !== main) files.push({ path, content });
    else if (proxyCommand) files.push({ path, content: `${content}\nHost *\n  ProxyCommand ${proxyCommand}\n` });
  }
  return files;
}

/** Whether git's ssh will read the system's settings. `-F` names others in their place. */
export function gitReadsSystemSsh(disk: Disk, gitConfigs: readonly string[], home: string): boolean {
  const { settings } = readGitConfig(disk, gitConfigs, home);
  const skips = settings.some(({ key, value }) => key === "sshcommand" && /\s-\w*F/.test(value));
  return !skips && disk.entry(disk.realPath(SYSTEM_CONFIG)).kind === "file";
}
