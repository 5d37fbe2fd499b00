// `paddock log`, `diff` and `undo`: what a session has left, live or ended.
import { once } from "node:events";
import { PaddockError } from "../../base/errors.ts";
import { count, visible, visibleJson } from "../../base/text.ts";
import { loadConfig, type ConfigFlags } from "../../boundary/authority/load-config.ts";
import { Sandbox } from "../../boundary/launch/sandbox.ts";
import { diffOfSteps } from "../../explain/diffs/stored.ts";
import { findLocations } from "../../os/locations.ts";
import { isWithin } from "../../os/paths.ts";
import { notable } from "../../history/changes.ts";
import type { NewEvent } from "../../protocol/events.ts";
import { findArchive, type ArchivedSession } from "../../session/archive.ts";
import { AuditLog, readAudit } from "../../session/audit.ts";
import { flagLines } from "../../session/flags.ts";
import { withoutDenied } from "../../session/history/denies.ts";
import { History } from "../../session/history/history.ts";
import { carryOutUndo, undoQuestion } from "../../session/history/undo.ts";
import { plainText } from "../screen/lines.ts";
import { diffTone, visibleDiffText } from "../screen/render/change.ts";
import { renderQuestion } from "../screen/render/question.ts";
import { paint, wantsColour } from "../screen/style.ts";
import { Transcript } from "../screen/transcript.ts";
import { canConfirm, confirm } from "./confirm.ts";
import { printNote } from "./exit.ts";
import { printPaged } from "./pager.ts";

const hasSteps = ({ folder }: ArchivedSession): boolean => new History(folder).records().length > 0;

async function print(pieces: Iterable<string>): Promise<number> {
  process.stdout.on("error", () => process.exit(0));
  for (const piece of pieces) if (!process.stdout.write(piece)) await once(process.stdout, "drain");
  return 0;
}

export function log(id: string | undefined, { json }: { json?: boolean }): Promise<number> {
  const locations = findLocations();
  const { folder } = findArchive(locations, id, process.cwd(), () => true);
  const transcript = new Transcript(locations.home, true);
  function* lines(): Generator<string> {
    for (const event of readAudit(folder)) {
      if (event.type === "approval_requested") transcript.changeSubject(event.approval_id);
      yield json
        ? `${visibleJson(event)}\n`
        : plainText(
            event.type === "approval_requested" ? renderQuestion(event) : transcript.add(event),
            wantsColour(process.stdout),
          );
    }
  }
  return print(lines());
}

function flagsOfLastRun(folder: string): Map<string, string> {
  const flagged = new Map<string, string>();
  let hasRestarted = false;
  for (const event of readAudit(folder)) {
    // An id can be used again, and a run in which nothing was flagged must not hide the run before it.
    hasRestarted ||= event.type === "session_started";
    if (event.type !== "protected_path_changed") continue;
    if (hasRestarted) flagged.clear();
    hasRestarted = false;
    flagged.set(event.path, event.text);
  }
  return flagged;
}

/** It needs no sandbox: this process holds no session, and reads nothing but the stored copies. */
export function diff(id: string | undefined): Promise<number> {
  const { folder, cwd } = findArchive(findLocations(), id, process.cwd(), hasSteps);
  // A terminal must not act on what the agent wrote; `patch` needs it as it is.
  const shown = (line: string): string =>
    process.stdout.isTTY ? paint([[diffTone(line), visibleDiffText(line)]], wantsColour(process.stdout)) : line;
  function* lines(): Generator<string> {
    const history = new History(folder);
    for (const line of flagLines(flagsOfLastRun(folder), cwd)) yield `${shown(line)}\n`;
    for (const line of diffOfSteps(history.objectsPath, history.records(), cwd)) yield `${shown(line)}\n`;
  }
  const roots = new History(folder).records().flatMap((record) => ("roots" in record ? record.roots : []));
  return printPaged(lines(), [...new Set(roots)]).then(() => 0);
}

export async function undo(
  id: string | undefined,
  { yes, steps }: { yes?: boolean; steps: number },
  flags: ConfigFlags,
): Promise<number> {
  const locations = findLocations();
  const { folder, cwd } = findArchive(locations, id, process.cwd(), hasSteps);
  const history = new History(folder);
  const recorded = history.planUndo(steps);
  const { settings } = await loadConfig({ flags, use: "session", cwd, locations });
  const roots = recorded.steps.flatMap((step) => step.roots).filter((root) => !isWithin(root, cwd));
  const filesystem = { ...settings.filesystem, read_write: [...settings.filesystem.read_write, ...roots] };
  const sandbox = new Sandbox({
    settings: { ...settings, filesystem },
    workspace: cwd,
    locations,
    inherited: process.env,
    warn: printNote,
  });
  try {
    await sandbox.ready();
    const plan = withoutDenied(recorded, settings, sandbox.policy().rules);
    await carryOutUndo(sandbox, history, plan, true);
    const { title, details, warnings } = undoQuestion(plan, { cwd, home: locations.home });
    const lines = [title, ...details.map(({ label, value }) => `  ${label.padEnd(8)} ${value}`), ...warnings];
    if (yes || !canConfirm()) console.log(lines.map(visible).join("\n"));
    if (!yes && !canConfirm())
      throw new PaddockError(
        "denied_by_user",
        "Nothing was undone: there is no terminal to ask on.",
        "--yes goes ahead.",
      );
    if (!yes && !(await confirm(lines, "Undo?"))) return 1;
    const paths = notable(await carryOutUndo(sandbox, history, plan, false)).length;
    const event: NewEvent = { type: "undone", steps, paths, by: "paddock undo" };
    new AuditLog(folder).write({ ...event, time: new Date().toISOString() });
    console.log(`Undone: ${count(paths, "path")}. Another undo takes this back.`);
    return 0;
  } finally {
    await sandbox.close();
  }
}
