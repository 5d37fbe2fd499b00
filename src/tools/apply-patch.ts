import { firstThatFit } from "../base/json.ts";
import { jsonResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";
import { summaryOf } from "./write-file.ts";

export const applyPatch: Handler<"apply_patch"> = async (context, { patch }) => {
  const { cwd, home, maxResultBytes } = context;
  const changes = await context.recordStep("apply_patch", () => context.files.run("patch", { path: cwd, home, patch }));
  const files = firstThatFit(
    changes.map((change) => ({ ...summaryOf(change), action: change.action })),
    maxResultBytes - 100,
  );
  return jsonResult({ files, files_omitted: changes.length - files.length || undefined });
};
