// What the tools that write files have in common.
import { namesEnvFile } from "../explain/env-files.ts";
import type { FileChange } from "../protocol/events.ts";
import type { CallContext } from "../protocol/messages.ts";
import { jsonResult, type ToolResult } from "../protocol/results.ts";
import type { ToolContext } from "../session/tool-context.ts";

export function summaryOf({ path, added, removed }: FileChange): Pick<FileChange, "path" | "added" | "removed"> {
  return { path, added, removed };
}

/** Changes one file, as one step of the history. */
export async function changeFile(
  context: ToolContext,
  tool: string,
  path: string,
  { client }: CallContext,
  change: () => Promise<FileChange>,
): Promise<ToolResult> {
  const { files, note } = await context.recordStep({ tool, client, hidesLines: namesEnvFile({ path }) }, async () => [
    await change(),
  ]);
  return jsonResult({ ...files.map(summaryOf)[0], note });
}
