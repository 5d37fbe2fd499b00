// The link is made by `paddock serve`, which may be on another machine. The session's part is to hand over the bytes.
import { PaddockError } from "../base/errors.ts";
import { MIB } from "../base/limits.ts";
import { chunkRequestSchema } from "../protocol/messages.ts";
import { jsonResult, type ToolResult } from "../protocol/results.ts";
import type { ToolContext } from "../session/tool-context.ts";
import type { Handler } from "./handler.ts";

export const createDownload: Handler<"create_download"> = () =>
  Promise.reject(
    new PaddockError(
      "invalid_argument",
      "create_download works only under `paddock serve`.",
      "The person has the file on this machine already.",
    ),
  );

export async function readForDownload(context: ToolContext, input: unknown): Promise<ToolResult> {
  const { path, offset, expires } = chunkRequestSchema.parse(input);
  const chunk = await context.files.run("chunk", { path: context.anchor(path), offset, length: 4 * MIB });
  if (offset === 0) context.report({ type: "download_created", path: chunk.path, bytes: chunk.size, expires });
  return jsonResult(chunk);
}
