// Records what other sessions have left unrecorded, for whoever does not follow their roots.
import { existsSync } from "node:fs";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { readIntent } from "../../history/intent.ts";
import { readRunners } from "../../history/running.ts";
import { realPath } from "../../os/disk.ts";
import { CheckpointWorker } from "../workers/checkpoint-worker.ts";
import type { ProjectHistory } from "./project-history.ts";
import { addHidden, withDenies } from "./roots.ts";

/** A job that still runs, a session that was killed, or an interrupted undo may have changed files since. */
export function isBehind({ store }: ProjectHistory): boolean {
  return readRunners(store.runningFolder).some(({ author }) => author) || readIntent(store)?.isRecorded === false;
}

/** Records what the journal is behind on. It leaves out all that the last session did, and all that is denied now. */
export async function catchUp(history: ProjectHistory, sandbox: Sandbox, settings: Settings): Promise<void> {
  if (!isBehind(history)) return;
  const { roots: known, latest } = history.record;
  const { rules } = sandbox.policy();
  // A damaged record names no root.
  const last =
    latest.length > 0
      ? known.filter(({ path }) => latest.includes(path))
      : [withDenies(settings, history.store.project)];
  const roots = last.filter(({ path }) => realPath(path) === path && existsSync(path));
  for (const root of roots) {
    const { filesystem, denyGlobs, masks } = withDenies(settings, root.path).denies;
    root.denies.filesystem.deny.push(...filesystem.deny);
    root.denies.denyGlobs.push(...denyGlobs);
    if (masks) root.denies.masks = [...(root.denies.masks ?? []), ...masks];
    addHidden(root, rules);
  }
  const opens = roots.map(({ path }) => path).filter((path) => !sandbox.writableRoots().includes(path));
  const worker = new CheckpointWorker(sandbox, history.store, { opens });
  try {
    // Only a session's own worker drops old steps, since it knows the limit that it was started with.
    await worker.request({ operation: "cut", roots, suspects: {}, maxBytes: Number.MAX_SAFE_INTEGER });
  } finally {
    await worker.close();
  }
  history.store.journal.refresh();
}
