// Snapshots and restores walk a tree that the agent made, so they run inside the sandbox.
import type { CheckpointRequest, Snapshot } from "../../protocol/checkpoints.ts";
import { serveRequests } from "../serve.ts";
import { restore } from "./restore.ts";
import { Tracker } from "./tracker.ts";

let tracker: Tracker | undefined;

serveRequests<CheckpointRequest>((request): Snapshot | undefined => {
  if (request.operation === "restore")
    return { changes: restore(request.changes, request.objects, request.dryRun), notes: [] };
  if (request.operation === "track") tracker = new Tracker(request.root, request.exclude, request.objects);
  return tracker?.snapshot();
});
