// What the tools that write files have in common.
import { joinNotes } from "../base/text.ts";
import { namesEnvFile } from "../explain/env-files.ts";
import type { FileChange } from "../protocol/events.ts";
import type { FileOutput } from "../protocol/file-operations.ts";
import type { CallContext } from "../protocol/messages.ts";
import { jsonResult, type ToolResult } from "../protocol/results.ts";
import type { ToolContext } from "../session/tool-context.ts";

export function summaryOf({ path, added, removed }: FileChange): Pick<FileChange, "path" | "added" | "removed"> {
  return { path, added, removed };
}

function changedMeanwhile(tool: string, { action }: FileChange): string {
  const since = "since you last read or wrote it, perhaps by the person or another client";
  if (action === "created") return `The file had been removed ${since}. It is now there again.`;
  return tool === "edit_file"
    ? `The file had been changed ${since}. Your edit was made on top of that, so read it again.`
    : `The file had been changed ${since}. Your write replaced that change, so tell the person.`;
}

/** Changes one file, as one step of the history. */
export async function changeFile(
  context: ToolContext,
  tool: string,
  path: string,
  { client }: CallContext,
  write: () => Promise<FileOutput<"write" | "edit">>,
): Promise<ToolResult> {
  const { seenFiles } = context;
  let ownNote: string | undefined;
  const { files, note } = await context.recordStep({ tool, client, hidesLines: namesEnvFile({ path }) }, async () => {
    const isNews = seenFiles.beginWrite(client, context.anchor(path));
    const { change, replacedDigest, digest, note: workerNote } = await write();
    ownNote = joinNotes(isNews(change.path, replacedDigest) ? changedMeanwhile(tool, change) : undefined, workerNote);
    seenFiles.saw(client, change.path, digest);
    return [change];
  });
  return jsonResult({ ...files.map(summaryOf)[0], note: joinNotes(ownNote, note) });
}
