import { jsonResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";
import { summaryOf } from "./write-file.ts";

export const editFile: Handler<"edit_file"> = async (context, { path, edits }) => {
  const input = { path: context.anchor(path), edits };
  const changes = await context.recordStep("edit_file", async () => [await context.files.run("edit", input)]);
  return jsonResult(changes.map(summaryOf)[0] ?? {});
};
