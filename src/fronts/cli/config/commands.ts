import { visible, visibleJson } from "../../../base/text.ts";
import { ProjectFile } from "../../../boundary/authority/config-files.ts";
import { leftOutText, resolveConfigured } from "../../../boundary/authority/configured-grants.ts";
import { loadConfig, type ConfigFlags } from "../../../boundary/authority/load-config.ts";
import { holdsProjectFile, projectFolders } from "../../../boundary/authority/project-folders.ts";
import { readProject } from "../../../boundary/authority/projects.ts";
import type { PlanStep } from "../../../boundary/launch/backend.ts";
import { findHostFacts } from "../../../boundary/launch/host-facts.ts";
import { PolicySource } from "../../../boundary/launch/policy-source.ts";
import { listAt } from "../../../boundary/policy/config/layers.ts";
import { configJsonSchema } from "../../../boundary/policy/config/schema.ts";
import type { Use } from "../../../boundary/policy/config/to-settings.ts";
import { defaultSettings, type Settings } from "../../../boundary/policy/settings.ts";
import { findLocations } from "../../../os/locations.ts";
import type { Origin } from "../../../os/paths.ts";
import { isPathGrant, type Grant } from "../../../protocol/grants.ts";
import { confine } from "../../../session/standalone.ts";
import { printNote } from "../exit.ts";

const BUILT_IN = {
  "session.profile": "agent",
  "session.max_result_bytes": defaultSettings("agent").maxResultBytes,
  "session.checkpoints": true,
  "session.history_bytes": defaultSettings("agent").historyBytes,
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

/** Starts the sandbox for real, since only that tells which backend runs here, and what it can mount. */
async function planFor(
  use: Use,
  settings: Settings,
  grants: readonly Grant[],
): Promise<{ backend: string; plan: PlanStep[] }> {
  const options = { workspace: process.cwd(), locations: findLocations(), inherited: process.env, warn: printNote };
  const { sandbox, close } = await confine({ settings, ...options });
  try {
    await sandbox.setGrants(grants.filter(isPathGrant));
    // Only a session's keeper can mount on a symlink.
    const plan = (await sandbox.describe()).filter(({ type }) => use === "session" || type !== "pin_link");
    return { backend: (await sandbox.ready()).name, plan };
  } finally {
    await close();
  }
}

function grantsOf(settings: Settings, { cwd, home }: Origin): Grant[] {
  const grants: Grant[] = [];
  for (const resolved of resolveConfigured(settings.grants, {
    home,
    writable: [cwd, ...settings.filesystem.read_write],
  })) {
    if ("grant" in resolved) grants.push(resolved.grant);
    else printNote(leftOutText(resolved.entry, resolved.leftOut));
  }
  return grants;
}

export async function resolveConfig(
  flags: ConfigFlags,
  options: { json?: boolean; session?: boolean; plan?: boolean },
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
  const remembered = options.session ? readProject(locations, cwd).grants : [];
  const grants = [...remembered, ...grantsOf(settings, { cwd, home: locations.home })];
  const planned = options.plan ? await planFor(use, settings, grants) : undefined;
  const source = new PolicySource({ settings, host: findHostFacts(settings, cwd, locations, process.env) });
  await source.setGrants(grants.filter(isPathGrant));
  await source.look();
  const paths = source
    .resolve()
    .rules.sorted()
    .filter((rule) => rule.kind !== "absent" || rule.reason !== "secret")
    .map(({ path, access, reason }) =>
      reason === "mask" ? { path, access: "mask", reason: "config" } : { path, access, reason },
    );

  if (options.json) {
    const byKey = Object.fromEntries(keys.map(({ key, ...entry }) => [key, entry]));
    console.log(visibleJson({ for: use, profile: settings.profile, values: byKey, paths, grants, ...planned }));
    return 0;
  }
  if (planned) {
    console.log(`${planned.backend}, for ${options.session ? "a session" : "`paddock sandbox`"}, in this order:`);
    printTable(planned.plan.map(({ type, path = "", detail }) => [type, path, detail ? `# ${detail}` : ""]));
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
  printTable(
    grants.map((grant) => [grant.kind, grant.target, remembered.includes(grant) ? "# remembered" : "# session.grants"]),
  );
  return 0;
}

export function trustConfig(): number {
  const cwd = process.cwd();
  const folder = projectFolders(cwd).own.find(holdsProjectFile) ?? cwd;
  const file = new ProjectFile(folder, findLocations());
  const details = [...file.claims.map((claim) => `  ${claim}`), ...file.warnings(process.env)];
  file.trust();
  for (const line of [`${file.path} is trusted, until its values change.`, ...details]) console.log(visible(line));
  return 0;
}

export function printSchema(): number {
  console.log(JSON.stringify(configJsonSchema(), undefined, 2));
  return 0;
}
