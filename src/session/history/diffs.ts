// Asks a confined worker for diffs. The session itself never reads stored contents, whose size the agent chooses.
import { createReadStream } from "node:fs";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import type { TreeChange } from "../../protocol/checkpoints.ts";
import type { FileChange } from "../../protocol/events.ts";
import { CheckpointWorker } from "../workers/checkpoint-worker.ts";
import type { History } from "./history.ts";

/** With no `idle` worker to ask, one is started for the purpose. */
export async function describeChanges(
  sandbox: Sandbox,
  history: History,
  changes: TreeChange[],
  idle: CheckpointWorker | undefined,
): Promise<FileChange[]> {
  const objects = history.objects();
  const worker = idle ?? new CheckpointWorker(sandbox, objects, "track");
  try {
    return await worker.request({ operation: "describe", changes, objects });
  } finally {
    if (!idle) await worker.close();
  }
}

/** The first lines of the diff of all steps. It has a worker of its own, so that no call waits for it. */
export async function diffOfHistory(
  sandbox: Sandbox,
  history: History,
  cwd: string,
  maxLines: number,
): Promise<string[]> {
  const objects = history.objects();
  const worker = new CheckpointWorker(sandbox, objects, "track");
  try {
    const pieces: AsyncIterable<string> = createReadStream(history.journalPath, "utf8");
    for await (const text of pieces) await worker.request({ operation: "add_journal", text });
    return await worker.request({ operation: "diff", cwd, objects, maxLines });
  } finally {
    await worker.close();
  }
}
