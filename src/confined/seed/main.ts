// Fills an agent's private folder. The agent may have left symlinks there, so this runs with no more rights than it has.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { unless } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { replaceWith } from "../../base/stored.ts";
import { readSmallFile } from "../../os/disk.ts";
import type { Seeds } from "../../protocol/run.ts";
import { serveRequests } from "../serve.ts";

/** For each name, the hash of the content or the target of the link that it was last given. */
const GIVEN = ".paddock-given.json";

function seed({ folder, files, links }: Seeds): void {
  const stored = parseJson(readSmallFile(join(folder, GIVEN))?.toString() ?? "");
  const before = new Map<string, unknown>(Object.entries(stored ?? {}));
  const given: Record<string, string> = { ...links };
  for (const [name, target] of before) {
    const path = join(folder, name);
    const isOurs = unless(["ENOENT", "EINVAL", "ENOTDIR"], () => readlinkSync(path)) === target;
    if (isOurs && links[name] !== target) rmSync(path);
  }
  for (const [name, target] of Object.entries(links)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    unless(["EEXIST"], () => symlinkSync(target, join(folder, name)));
  }
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    given[name] = createHash("sha256").update(content).digest("hex");
    if (before.get(name) === given[name] && existsSync(path)) continue;
    mkdirSync(dirname(path), { recursive: true });
    replaceWith(path, content);
  }
  replaceWith(join(folder, GIVEN), JSON.stringify(given));
}

serveRequests(seed);
