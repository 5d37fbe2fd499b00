import * as z from "zod";
import { ERROR_CODES, failureOf } from "../base/errors.ts";
import { joinNotes } from "../base/text.ts";

export const failureSchema = z.object({ code: z.enum(ERROR_CODES), message: z.string(), hint: z.string() });

export const toolResultSchema = z.object({
  content: z.array(
    z.discriminatedUnion("type", [
      z.object({ type: z.literal("text"), text: z.string() }),
      z.object({ type: z.literal("image"), data: z.string(), mimeType: z.string() }),
    ]),
  ),
  isError: z.boolean().optional(),
});
export type ToolResult = z.output<typeof toolResultSchema>;

export const JOB_STATUSES = ["exited", "running", "awaiting_approval", "stopped", "timed_out"] as const;
export type JobStatus = (typeof JOB_STATUSES)[number];

export function textResult(text: string): ToolResult {
  return { content: [{ type: "text", text }] };
}

/** The value of each result that is JSON. A file's text can look the same. */
const jsonValues = new WeakMap<ToolResult["content"], object>();

export function jsonResult(value: object): ToolResult {
  const result = textResult(JSON.stringify(value));
  jsonValues.set(result.content, value);
  return result;
}

export function errorResult(error: unknown): ToolResult {
  return { ...jsonResult({ error: failureOf(error) }), isError: true };
}

/** JSON gets it in its `note`. Any other result gets it as a further part, so that a file's text stays as it is. */
export function withNote(result: ToolResult, note: string): ToolResult {
  const value = jsonValues.get(result.content);
  if (!value) return { ...result, content: [...result.content, { type: "text", text: note }] };
  const earlier = "note" in value && typeof value.note === "string" ? value.note : undefined;
  return { ...result, ...jsonResult({ ...value, note: joinNotes(earlier, note) }) };
}
