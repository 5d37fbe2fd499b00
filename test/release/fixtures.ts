// The recordings of the releases, and how a recorded machine is put back into a test's world.
import { createHash } from "node:crypto";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { names, put, read, treeOf } from "../support/world.ts";

export const FIXTURES = fileURLToPath(new URL("fixtures", import.meta.url));
export const releases = () => names(FIXTURES);
export const fixtureText = (version, name) => read(join(FIXTURES, version, `${name}.json`));

/** Tokens are bound to the server's name, so requests use this one whatever the real port is. */
export const HUB_HOST = { Host: "localhost:8765" };

/** What differs from one machine to the next, by the stand-in that a recording holds in its place. */
export function standInsOf(world, hostPort) {
  return {
    "{{root}}": world.root,
    // This names the project's record, and so is a part of the stored format.
    "{{project-hash}}": createHash("sha256").update(world.project).digest("hex").slice(0, 16),
    "{{host-port}}": String(hostPort),
  };
}

/** Every entry below a folder, by name. A file's content is a list of lines, with one character for each byte. */
export function saveTree(folder) {
  const entries = treeOf(folder).map(([name, mode, content]) => {
    if (mode.startsWith("40")) return [name, { mode: mode.slice(-3) }];
    if (mode.startsWith("120")) return [name, { link: content.slice("-> ".length) }];
    return [name, { mode: mode.slice(-3), lines: content.split("\n") }];
  });
  return Object.fromEntries(entries);
}

function restoreTree(folder, tree) {
  for (const [name, { mode, link, lines }] of Object.entries(tree)) {
    const path = join(folder, name);
    if (link) {
      symlinkSync(link, path);
      continue;
    }
    if (lines) put(path, Buffer.from(lines.join("\n"), "latin1"));
    else mkdirSync(path, { recursive: true });
    chmodSync(path, mode);
  }
}

/** Moves every time forward, so that nothing has expired or been pruned since the recording. */
function shiftTimes(text, milliseconds) {
  return text
    .replace(/\d{4}-\d\d-\d\dT[\d:.]{12}Z/g, (time) => new Date(Date.parse(time) + milliseconds).toISOString())
    .replace(/(?<=expires\\": )\d{13}\b/g, (time) => String(Number(time) + milliseconds));
}

/** Makes the world the machine that a release left behind, and returns the recording. */
export async function restore(world, version) {
  let text = fixtureText(version, "stored");
  text = shiftTimes(text, Date.now() - Date.parse(JSON.parse(text).recorded));
  const hostPort = await world.greeter();
  for (const [standIn, value] of Object.entries(standInsOf(world, hostPort))) text = text.replaceAll(standIn, value);
  const stored = JSON.parse(text);
  restoreTree(world.root, stored.files);
  return { ...stored, hostPort };
}
