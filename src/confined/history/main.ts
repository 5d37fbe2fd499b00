// Snapshots, restores and diffs work on what the agent made, so they run inside the sandbox.
import { parseJsonLines } from "../../base/json-lines.ts";
import { clip } from "../../base/text.ts";
import { describeStored, diffOfSteps } from "../../explain/diffs/stored.ts";
import { firstLines } from "../../explain/diffs/text.ts";
import { fold, lastRun, notable } from "../../history/changes.ts";
import {
  type CheckpointReplies,
  type CheckpointRequest,
  type Denies,
  journalRecordSchema,
  type SnapshotPage,
} from "../../protocol/checkpoints.ts";
import { serveRequests } from "../serve.ts";
import { restore } from "./restore.ts";
import { Tracker } from "./tracker.ts";

// The session parses one page at a time, and answers other calls in between.
const PAGE_CHANGES = 1000;
// A call's result waits for its description, and only the person waits for a diff.
const DESCRIBE_MS = 500;
const DIFF_MS = 5000;
const MAX_LINE_LENGTH = 1000;

let tracker: Tracker | undefined;
let unsent: SnapshotPage["changes"] = [];
let journal = "";

function nextPage(notes: string[] = []): SnapshotPage {
  const changes = unsent.splice(0, PAGE_CHANGES);
  return { changes, notes, more: unsent.length > 0 };
}

function snapshot(denies: Denies): SnapshotPage {
  if (!tracker) throw new Error("No folder is being tracked.");
  const { changes, notes } = tracker.snapshot(denies);
  const net = fold(changes);
  const named = new Set(notable(net));
  unsent = net.map((change) => ({ change, isNotable: named.has(change) }));
  return nextPage(notes);
}

function answer(request: CheckpointRequest): CheckpointReplies[CheckpointRequest["operation"]] {
  switch (request.operation) {
    case "track":
      tracker = new Tracker(request.root, request.exclude, request.objects, request.denies);
      return snapshot(request.denies);
    case "is_unchanged":
      return tracker?.isUnchanged() ?? false;
    case "snapshot":
      return snapshot(request.denies);
    case "next_page":
      return nextPage();
    case "restore":
      return restore(request.changes, request.objects, request.dryRun);
    case "describe": {
      const deadline = Date.now() + DESCRIBE_MS;
      return request.changes.map((change) => describeStored(request.objects, change, deadline));
    }
    case "add_journal":
      journal += request.text;
      return undefined;
    case "diff": {
      const steps = lastRun(parseJsonLines(journal, "journal.jsonl", journalRecordSchema));
      const lines = diffOfSteps(request.objects, steps, request.cwd, Date.now() + DIFF_MS);
      return firstLines(lines, request.maxLines).map((line) => clip(line, MAX_LINE_LENGTH));
    }
  }
}

serveRequests(answer);
