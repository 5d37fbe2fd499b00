import { failureOf } from "../../base/errors.ts";
import { visible, visibleJson } from "../../base/text.ts";
import { loadConfig, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { runCanary, runControl, type CanarySite } from "../../boundary/launch/canary/index.ts";
import { attemptsHere, holds, TRIALS } from "../../boundary/launch/canary/promises.ts";
import { Launchers } from "../../boundary/launch/launchers.ts";
import { GAPS, type GapName } from "../../boundary/policy/gaps.ts";
import { configuredRoots } from "../../boundary/policy/resolve.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { describeLimits } from "../../explain/limits.ts";
import { describeOpenings } from "../../explain/openings.ts";
import { realPath } from "../../os/disk.ts";
import { findLocations } from "../../os/locations.ts";
import { ScratchFolder } from "../../os/scratch.ts";
import { confine } from "../../session/standalone.ts";
import { canConfirm } from "./confirm.ts";
import { offerApparmorProfile } from "./doctor-apparmor.ts";
import { printNote } from "./exit.ts";

interface Check {
  name: string;
  ok: boolean;
  detail: string;
  fix?: string;
}

interface Report {
  backend?: string;
  gaps: readonly GapName[];
  notes: string[];
  checks: Check[];
}

async function tryPromises(site: CanarySite, notes: string[]): Promise<Check[]> {
  const attempts = attemptsHere();
  // One after the other, since the control's signal would pass for the sandbox's.
  const succeeded = await runCanary(site, attempts);
  const possible = await runControl(site.folder, attempts);
  return attempts.flatMap((name) => {
    const { what, isAllowed, gap } = TRIALS[name];
    const hasSucceeded = succeeded.has(name);
    if (!hasSucceeded && !isAllowed && !possible.has(name)) {
      notes.push(`Not tried, since it fails with no sandbox too: ${what}.`);
      return [];
    }
    const ok = holds(name, hasSucceeded, site.backend.gaps);
    const outcome = hasSucceeded ? "succeeds" : "is blocked";
    const detail = `${what} ${outcome}${ok && hasSucceeded && gap ? `, by the gap ${gap}` : ""}`;
    const fix = ok ? undefined : "Do not rely on this sandbox. Try another `sandbox.backend`, and report it.";
    return [{ name, ok, detail, fix }];
  });
}

/** A profile that cannot be installed is a problem of its own, and the sandbox is still tried. */
async function mendApparmor(settings: Settings, cwd: string, home: string, { checks }: Report): Promise<void> {
  if (settings.backend !== "auto" && settings.backend !== "bubblewrap") return;
  const roots = configuredRoots(settings, cwd, realPath(home));
  try {
    const isInstalled = await offerApparmorProfile(
      new Launchers(
        process.env.PATH,
        () => roots,
        () => {},
      ).find,
    );
    if (isInstalled) checks.push({ name: "apparmor", ok: true, detail: "the profile is installed" });
  } catch (error) {
    const { message, hint } = failureOf(error);
    checks.push({ name: "apparmor", ok: false, detail: message, fix: hint });
  }
}

async function examine(flags: ConfigFlags, mayAsk: boolean, report: Report): Promise<void> {
  const [locations, cwd] = [findLocations(), process.cwd()];
  const { checks, notes } = report;
  const { settings, warnings } = await loadConfig({ flags, use: "session", cwd, locations });
  checks.push({ name: "configuration", ok: true, detail: settings.configFiles.join(", ") || "built-in" });
  notes.push(...warnings);
  if (mayAsk) await mendApparmor(settings, cwd, locations.home, report);
  const { sandbox, close } = await confine({
    settings,
    workspace: cwd,
    locations,
    inherited: process.env,
    warn: (text) => notes.push(text),
    onReady: (_, passedOver) => passedOver && notes.push(`${passedOver.message} ${passedOver.hint}`),
  });
  const scratch = ScratchFolder.create(locations.temporary, printNote);
  try {
    const backend = await sandbox.ready();
    Object.assign(report, { backend: backend.name, gaps: backend.gaps });
    notes.push(...backend.notes);
    checks.push({ name: "sandbox", ok: true, detail: `${backend.name} starts` });
    checks.push(...(await tryPromises({ backend, policy: sandbox.policy(), folder: scratch.path, cwd }, notes)));
    if (sandbox.limits) checks.push({ name: "limits", ok: true, detail: describeLimits(sandbox.limits) });
    notes.push(...describeOpenings(sandbox.policy().rules, settings, { cwd, home: realPath(locations.home) }));
  } finally {
    await close();
    scratch.remove(printNote);
  }
}

export async function doctor(flags: ConfigFlags, { json }: { json?: boolean }): Promise<number> {
  const report: Report = { gaps: [], notes: [], checks: [] };
  await examine(flags, !json && canConfirm(), report).catch((error: unknown) => {
    const { message, hint } = failureOf(error);
    report.checks.push({
      name: report.checks.length === 0 ? "configuration" : "sandbox",
      ok: false,
      detail: message,
      fix: hint,
    });
  });
  const ok = report.checks.every((check) => check.ok);
  const lines = [
    ...report.checks.flatMap((check) => [
      `${check.ok ? "✓" : "✗"} ${check.name.padEnd(14)} ${check.detail}`,
      ...(check.fix ? [`  fix: ${check.fix}`] : []),
    ]),
    ...report.gaps.map((gap) => `! gap ${gap}: ${GAPS[gap]}`),
    ...report.notes.map((note) => `! ${note}`),
  ];
  console.log(json ? visibleJson({ ok, ...report }) : lines.map(visible).join("\n"));
  return ok ? 0 : 1;
}
