import type { FileChange } from "../protocol/events.ts";
import { jsonResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

export const summaryOf = ({ path, added, removed }: FileChange): Omit<FileChange, "action" | "diff"> => ({
  path,
  added,
  removed,
});

export const writeFile: Handler<"write_file"> = async (context, { path, content }) => {
  const input = { path: context.anchor(path), content };
  const changes = await context.recordStep("write_file", async () => [await context.files.run("write", input)]);
  return jsonResult(changes.map(summaryOf)[0] ?? {});
};
