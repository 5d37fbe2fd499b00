import { visible, visibleJson } from "../../../base/text.ts";
import { ProjectFile } from "../../../boundary/authority/config-files.ts";
import { loadConfig, type ConfigFlags } from "../../../boundary/authority/load-config.ts";
import { holdsProjectFile, projectFolders } from "../../../boundary/authority/project-folders.ts";
import { readProject } from "../../../boundary/authority/projects.ts";
import { surveyGround } from "../../../boundary/launch/ground.ts";
import { listAt } from "../../../boundary/policy/config/layers.ts";
import { configJsonSchema } from "../../../boundary/policy/config/schema.ts";
import type { Use } from "../../../boundary/policy/config/to-settings.ts";
import { resolvePolicy } from "../../../boundary/policy/resolve.ts";
import { defaultSettings } from "../../../boundary/policy/settings.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { findLocations } from "../../../os/locations.ts";
import { printNote } from "../exit.ts";

const BUILT_IN = {
  "session.profile": "agent",
  "session.max_result_bytes": defaultSettings("agent").maxResultBytes,
  "session.checkpoints": true,
  "sandbox.profile": "read_only",
  "sandbox.backend": "auto",
  "sandbox.accept_gaps": [],
  "sandbox.unix_sockets": "own",
  "sandbox.network": "restricted",
  "browser.enabled": false,
};

function printTable(rows: string[][]): void {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  for (const row of rows)
    console.log(
      visible(
        row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join("  ")
          .trimEnd(),
      ),
    );
}

export async function resolveConfig(
  flags: ConfigFlags,
  options: { json?: boolean; session?: boolean },
): Promise<number> {
  const [locations, cwd] = [findLocations(), process.cwd()];
  const use: Use = options.session ? "session" : "sandbox";
  const { settings, values, warnings } = await loadConfig({ flags, use, cwd, locations });
  warnings.forEach(printNote);

  const configured = [...values].map(([key, entry]) => ({
    key,
    value: Array.isArray(entry) ? entry.map(({ value }) => value) : entry.value,
    source: [...new Set(listAt(values, key).map(({ source }) => source))].join(", ") || "an empty list",
  }));
  const builtIn = Object.entries(BUILT_IN).flatMap(([key, value]) =>
    values.has(key) ? [] : [{ key, value, source: "built-in" }],
  );
  const keys = [...builtIn, ...configured].toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const grants = options.session ? readProject(locations, cwd).grants : [];
  const ground = { ...surveyGround(settings, cwd, locations, process.env), privateAreas: [] };
  const paths = resolvePolicy(settings, ground, grants, new DiskSnapshot())
    .rules.sorted()
    .filter((rule) => rule.kind !== "absent" || rule.reason !== "secret")
    .map(({ path, access, reason }) => ({ path, access, reason }));

  if (options.json) {
    const byKey = Object.fromEntries(keys.map(({ key, ...entry }) => [key, entry]));
    console.log(visibleJson({ for: use, profile: settings.profile, values: byKey, paths, grants }));
    return 0;
  }
  printTable(
    keys.map(({ key, value, source }) => [
      key,
      typeof value === "string" ? value : JSON.stringify(value),
      `# ${source}`,
    ]),
  );
  console.log(
    `\nPaths for ${options.session ? "a session" : "`paddock sandbox` (--session shows a session's)"}; the narrowest decides:`,
  );
  printTable(paths.map(({ path, access, reason }) => [access, path, `# ${reason}`]));
  printTable(grants.map(({ kind, target }) => [kind, target, "# remembered"]));
  return 0;
}

export function trustConfig(): number {
  const cwd = process.cwd();
  const folder = projectFolders(cwd).own.find(holdsProjectFile) ?? cwd;
  const file = new ProjectFile(folder, findLocations());
  file.trust();
  for (const line of [`${file.path} is trusted, until its values change.`, ...file.claims.map((claim) => `  ${claim}`)])
    console.log(visible(line));
  return 0;
}

export function printSchema(): number {
  console.log(JSON.stringify(configJsonSchema(), undefined, 2));
  return 0;
}
