// ripgrep lists no symlink unless it follows all of them, so they are looked for here.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import { unless } from "../../base/errors.ts";

const FOLDERS_PER_TURN = 200;

/** The symlinks below `top`. `ignored` holds the paths that ripgrep left out, and so they are left out here too. */
export async function linksBelow(top: string, ignored: ReadonlySet<string>): Promise<string[]> {
  const links: string[] = [];
  const folders = [top];
  for (const [index, folder] of folders.entries()) {
    const entries = unless(["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ENAMETOOLONG"], () =>
      readdirSync(folder, { withFileTypes: true }),
    );
    for (const entry of entries ?? []) {
      const found = entry.isSymbolicLink() ? links : entry.isDirectory() ? folders : undefined;
      if (found && !ignored.has(join(folder, entry.name))) found.push(join(folder, entry.name));
    }
    if (index % FOLDERS_PER_TURN === 0) await yieldToOthers();
  }
  return links;
}
