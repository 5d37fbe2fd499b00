import { firstThatFit, jsonBytes } from "../base/json.ts";
import { joinNotes } from "../base/text.ts";
import { namesEnvFile } from "../explain/env-files.ts";
import { jsonResult } from "../protocol/results.ts";
import { summaryOf } from "./file-change.ts";
import type { Handler } from "./handler.ts";

// The result's field names, and the count of what is left out.
const FRAME_BYTES = 100;

export const applyPatch: Handler<"apply_patch"> = async (context, { patch }, { client }) => {
  const { cwd, home, maxResultBytes } = context;
  let looseMatches: string | undefined;
  const step = await context.recordStep(
    { tool: "apply_patch", client, hidesLines: namesEnvFile({ patch }) },
    async () => {
      const output = await context.files.run("patch", { path: cwd, home, patch });
      looseMatches = output.note;
      return output.changes;
    },
  );
  const note = joinNotes(looseMatches, step.note);
  const summaries = step.files.map((change) => ({ ...summaryOf(change), action: change.action }));
  const files = firstThatFit(summaries, maxResultBytes - FRAME_BYTES - jsonBytes(note ?? ""));
  const omitted = summaries.length - files.length;
  return jsonResult({ files, files_omitted: omitted > 0 ? omitted : undefined, note });
};
