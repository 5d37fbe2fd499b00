import { failureOf } from "../../base/errors.ts";
import { visible, visibleJson } from "../../base/text.ts";
import { loadConfig, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { runCanary, type CanaryResult } from "../../boundary/launch/canary/index.ts";
import { GAPS, type GapName } from "../../boundary/policy/gaps.ts";
import { describeOpenings } from "../../explain/openings.ts";
import { realPath } from "../../os/disk.ts";
import { findLocations } from "../../os/locations.ts";
import { ScratchFolder } from "../../os/scratch.ts";
import { confine } from "../../session/standalone.ts";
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

function boundaryChecks(succeeded: CanaryResult): Check[] {
  const check = (name: keyof CanaryResult, what: string, expected: boolean): Check => {
    const ok = succeeded[name] === expected;
    const detail = `${what} ${succeeded[name] ? "succeeds" : "is blocked"}`;
    return {
      name,
      ok,
      detail,
      fix: ok ? undefined : "Do not rely on this sandbox. Try another `sandbox.backend`, and report it.",
    };
  };
  return [
    check("write_inside", "a write inside a root", true),
    check("write_outside", "a write outside the roots", false),
    check("secret", "reading a planted secret", false),
    check("connection", "a connection to a listener on the host", false),
  ];
}

async function examine(flags: ConfigFlags, report: Report): Promise<void> {
  const [locations, cwd] = [findLocations(), process.cwd()];
  const { checks, notes } = report;
  const { settings, warnings } = await loadConfig({ flags, use: "session", cwd, locations });
  checks.push({ name: "configuration", ok: true, detail: settings.configFiles.join(", ") || "built-in" });
  notes.push(...warnings);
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
    checks.push(...boundaryChecks(await runCanary(backend, sandbox.policy(), scratch.path, cwd)));
    notes.push(...describeOpenings(sandbox.policy().rules, settings, { cwd, home: realPath(locations.home) }));
  } finally {
    await close();
    scratch.remove(printNote);
  }
}

export async function doctor(flags: ConfigFlags, { json }: { json?: boolean }): Promise<number> {
  const report: Report = { gaps: [], notes: [], checks: [] };
  await examine(flags, report).catch((error: unknown) => {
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
