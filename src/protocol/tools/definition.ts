// What a tool's definition is made of.
import * as z from "zod";

export const word = z.string().refine((text) => !text.includes("\0"), "must not hold a NUL character");
export const path = word.min(1).max(4096);
export const seconds = z.number().min(0);

export interface ToolAnnotations {
  readOnlyHint: boolean;
  destructiveHint: boolean;
  idempotentHint: boolean;
  openWorldHint: boolean;
}

export const READS = { readOnlyHint: true, destructiveHint: false, idempotentHint: true, openWorldHint: false };
export const CHANGES = { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false };

export type Feature = "browser" | "downloads" | "kubernetes";

export interface ToolDefinition {
  description: string;
  annotations: ToolAnnotations;
  input: z.ZodObject;
  /** It is offered only where this is on. */
  needs?: Feature;
}
