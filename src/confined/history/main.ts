// Snapshots, restores and diffs work on what the agent made, so they run inside the sandbox.
import { errnoOf, PaddockError } from "../../base/errors.ts";
import { clip } from "../../base/text.ts";
import { describeStored, StoredDiff } from "../../explain/diffs/stored.ts";
import { firstLines } from "../../explain/diffs/text.ts";
import { notable } from "../../history/changes.ts";
import { Store } from "../../history/store.ts";
import type { CheckpointReplies, CheckpointRequest, OpenRequest } from "../../protocol/checkpoints.ts";
import { serveRequests } from "../serve.ts";
import { Recorder } from "./recorder.ts";
import { Undo } from "./undo.ts";

// A call's result waits for its description, and only the person waits for a diff.
const DESCRIBE_MS = 500;
const DIFF_MS = 5000;
const MAX_DESCRIBED = 12;
const MAX_LISTED = 1000;
const MAX_LINE_LENGTH = 1000;

type RequestFor<Operation> = Extract<CheckpointRequest, { operation: Operation }>;
type Reply = CheckpointReplies[CheckpointRequest["operation"]];

let opened: Store | undefined;
let recorder: Recorder | undefined;
let undo: Undo | undefined;

function cut(store: Store, { roots, suspects, maxBytes }: RequestFor<"cut">): Reply {
  try {
    recorder ??= new Recorder(store, roots);
    return recorder.cut(roots, suspects, maxBytes);
  } catch (error) {
    // The next cut starts from what is stored, and so finds the same changes again.
    recorder?.close();
    recorder = undefined;
    if (!["ENOSPC", "EDQUOT"].includes(errnoOf(error) ?? "")) throw error;
    const message = `No space is left on the disk that holds the history, ${store.folder}.`;
    throw new PaddockError("io_error", message, "Nothing can be recorded or undone until some is freed.");
  }
}

function describe(store: Store, list: string): Reply {
  const changes = notable(store.loadChanges(list) ?? []);
  const deadline = Date.now() + DESCRIBE_MS;
  return changes.slice(0, MAX_DESCRIBED).map((change) => describeStored(store, change, deadline));
}

function diff(store: Store, { scope, options, roots, maxLines }: RequestFor<"diff">): Reply {
  store.journal.refresh();
  const stored = new StoredDiff(store, scope, options, roots);
  const lines = firstLines(stored.lines(Date.now() + DIFF_MS), maxLines + 1);
  const shown = lines.slice(0, maxLines).map((line) => clip(line, MAX_LINE_LENGTH));
  return { lines: shown, isCut: lines.length > maxLines, ending: stored.ending() };
}

function listChanges(store: Store, { scope, options, roots, maxLines }: RequestFor<"list_changes">): Reply {
  store.journal.refresh();
  const stored = new StoredDiff(store, scope, options, roots);
  const files: CheckpointReplies["list_changes"]["files"] = [];
  let room = maxLines;
  let isCut = false;
  for (const { contents, ...named } of stored.paths(Date.now() + DIFF_MS)) {
    isCut = files.length === MAX_LISTED;
    if (isCut) break;
    const { action, added = 0, removed = 0, lineCount = 0 } = contents ?? {};
    const lines =
      contents && room > 0 ? firstLines(contents.lines, room).map((line) => clip(line, MAX_LINE_LENGTH)) : [];
    room -= lines.length;
    files.push({ ...named, action, added, removed, lines, line_count: lineCount });
  }
  return { files, is_cut: isCut, notes: stored.ending() };
}

function answer(store: Store, request: CheckpointRequest): Reply | Promise<Reply> {
  switch (request.operation) {
    case "is_unchanged":
      return recorder?.isUnchanged() ?? false;
    case "cut":
      return store.locked(() => cut(store, request));
    case "describe":
      return describe(store, request.changes);
    case "diff":
      return diff(store, request);
    case "list_changes":
      return listChanges(store, request);
    case "plan_undo":
      return store.locked(() => {
        undo = new Undo(store, request);
        return undo.preview();
      });
    case "undo":
      return store.locked(() => {
        if (!undo) throw new Error("No undo has been planned.");
        return undo.carryOut(request.session);
      });
  }
}

serveRequests((request: OpenRequest | CheckpointRequest) => {
  if (request.operation === "open") return void (opened = new Store(request.store, request.project));
  if (!opened) throw new Error("No history is open.");
  return answer(opened, request);
});
