// Version 1 kept checkpoints in each session's folder. They move into the history of the project that they were made in.
// The old folder goes last, and a record is never added twice, so a migration that is interrupted is simply run again.
import { closeSync, existsSync, linkSync, openSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { messageOf, unless } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { contentsIn } from "../../history/changes.ts";
import { appendRecord } from "../../history/records.ts";
import { tryLock } from "../../os/libc.ts";
import type { Locations } from "../../os/locations.ts";
import type { Author } from "../../protocol/history.ts";
import { listArchives, type ArchivedSession } from "../archive.ts";
import { readAudit } from "../audit.ts";
import { ProjectHistory } from "./project-history.ts";

const entrySchema = z.object({
  kind: z.enum(["file", "link", "folder", "unkept"]),
  mode: z.number(),
  size: z.number(),
  hash: z.string().regex(/^[0-9a-f]*$/),
});
const stepSchema = z.object({
  version: z.literal(1),
  type: z.enum(["step", "outside"]),
  time: z.string(),
  label: z.string(),
  overlapping: z.boolean(),
  roots: z.array(z.string()),
  changes: z.array(z.object({ path: z.string(), before: entrySchema.optional(), after: entrySchema.optional() })),
});
const lineSchema = z.union([
  stepSchema,
  z.object({ version: z.literal(1), type: z.literal("start"), time: z.string() }),
]);

type OldStep = z.output<typeof stepSchema> & { archive: ArchivedSession; line: number; project: string };

const checkpointsOf = ({ folder }: ArchivedSession): string => join(folder, "checkpoints");

function isLive({ folder }: ArchivedSession): boolean {
  const fd = openSync(join(folder, "lock"), "a");
  try {
    return !tryLock(fd, "exclusive");
  } finally {
    closeSync(fd);
  }
}

/** An id can be used again in another folder. The log says where each run began. */
function projectAt(archive: ArchivedSession, time: string): string | undefined {
  let project: string | undefined;
  unless(["io_error"], () => {
    for (const event of readAudit(archive.folder)) {
      if (event.type === "session_started" && event.time <= time) project = event.cwd;
    }
  });
  return project;
}

function readOldSteps(archive: ArchivedSession, warn: (text: string) => void): OldStep[] {
  const path = join(checkpointsOf(archive), "journal.jsonl");
  const lines = (unless(["ENOENT"], () => readFileSync(path, "utf8")) ?? "").split("\n");
  let project: string | undefined;
  return lines.flatMap((text, line) => {
    const record = lineSchema.safeParse(parseJson(text)).data;
    if (!record && text !== "") warn(`Line ${line + 1} of ${path} is damaged, so a step may be missing.`);
    if (record?.type === "start") project = projectAt(archive, record.time);
    if (!record || record.type === "start") return [];
    project ??= record.roots.includes(archive.cwd) ? archive.cwd : (record.roots[0] ?? archive.cwd);
    return [{ ...record, archive, line, project }];
  });
}

async function addSteps(locations: Locations, project: string, steps: readonly OldStep[]): Promise<void> {
  const history = new ProjectHistory(locations, project);
  const roots = [...new Set(steps.flatMap((step) => step.roots))];
  history.open(
    roots.map((path) => ({ path, denies: { filesystem: { deny: [] }, denyGlobs: [] } })),
    false,
  );
  const { store } = history;
  await store.locked(() => {
    const added = new Set(store.journal.records.map(({ session, time, author }) => `${session} ${time} ${author?.id}`));
    for (const { archive, line, type, time, label, overlapping, changes } of steps) {
      const session = archive.id;
      const id = `${session}:${time}:${line}`;
      const author: Author | undefined =
        type === "step" ? { id, label, session, since: Date.parse(time) || 0 } : undefined;
      if (added.has(`${session} ${time} ${author?.id}`)) continue;
      for (const hash of contentsIn(changes)) {
        const stored = join(checkpointsOf(archive), "objects", hash);
        unless(["EEXIST", "ENOENT"], () => linkSync(stored, store.objects.pathOf(hash)));
      }
      appendRecord(store, { changes, session, author, time, doubt: overlapping ? "meanwhile" : undefined });
    }
  });
}

/** An older Paddock that still runs keeps its checkpoints until it ends. `ownId` is the caller's, whose lock it holds. */
export async function migrateCheckpoints(
  locations: Locations,
  ownId: string | undefined,
  warn: (text: string) => void,
): Promise<void> {
  try {
    const archives = listArchives(locations).filter(
      (archive) => existsSync(checkpointsOf(archive)) && (archive.id === ownId || !isLive(archive)),
    );
    const steps = archives
      .flatMap((archive) => readOldSteps(archive, warn))
      .toSorted((a, b) => a.time.localeCompare(b.time));
    for (const project of new Set(steps.map((step) => step.project))) {
      await addSteps(
        locations,
        project,
        steps.filter((step) => step.project === project),
      );
    }
    for (const archive of archives) rmSync(checkpointsOf(archive), { recursive: true, force: true });
  } catch (error) {
    warn(
      `Older checkpoints could not be moved into their project's history, and stay as they are: ${messageOf(error)}.`,
    );
  }
}
