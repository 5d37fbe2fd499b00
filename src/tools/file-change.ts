// What the tools that write files have in common.
import type { FileChange } from "../protocol/events.ts";
import { jsonResult, type ToolResult } from "../protocol/results.ts";
import type { ToolContext } from "../session/tool-context.ts";

export function summaryOf({ path, added, removed }: FileChange): Pick<FileChange, "path" | "added" | "removed"> {
  return { path, added, removed };
}

/** Changes one file, as one step of the history. */
export async function changeFile(
  context: ToolContext,
  tool: string,
  change: () => Promise<FileChange>,
): Promise<ToolResult> {
  const [made] = await context.recordStep(tool, async () => [await change()]);
  return jsonResult(made ? summaryOf(made) : {});
}
