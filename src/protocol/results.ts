import * as z from "zod";
import { ERROR_CODES, failureOf } from "../base/errors.ts";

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

export function jsonResult(value: object): ToolResult {
  return textResult(JSON.stringify(value));
}

export function errorResult(error: unknown): ToolResult {
  return { ...jsonResult({ error: failureOf(error) }), isError: true };
}
