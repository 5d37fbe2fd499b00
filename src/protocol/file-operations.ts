// What the session asks of the file worker. The worker parses untrusted files, so its replies are checked.
import * as z from "zod";
import { fileChangeSchema } from "./events.ts";
import { patchOutputSchema } from "./patches.ts";
import { failureSchema } from "./results.ts";

/** Paths are absolute, but not yet resolved. `budget` bounds a result's text, in bytes. */
export interface FileInputs {
  read: {
    path: string;
    offset: number;
    limit: number | undefined;
    lineNumbers: boolean;
    encoding: string | undefined;
    budget: number;
  };
  image: { path: string; original: boolean };
  list: { path: string; budget: number };
  write: { path: string; content: string; encoding: string | undefined };
  chunk: { path: string; offset: number; length: number };
  edit: {
    path: string;
    edits: { old_text: string; new_text: string; replace_all?: boolean }[];
    encoding: string | undefined;
  };
  /** `path` is where the patch's relative names start. */
  patch: { path: string; home: string; patch: string };
  files: { path: string; cwd: string; home: string; glob: string | undefined; includeIgnored: boolean; budget: number };
  search: FileInputs["files"] & {
    pattern: string;
    context: number;
    ignoreCase: boolean;
    multiline: boolean;
    filesOnly: boolean;
    limit: number | undefined;
  };
}

const digest = z.string().max(64).optional();
const note = z.string().optional();
const written = z.object({ change: fileChangeSchema, replacedDigest: digest, digest, note });
const found = z.object({ path: z.string(), text: z.string(), count: z.number() });

export const FILE_OUTPUTS = {
  read: z.object({ path: z.string(), text: z.string(), lines: z.number(), complete: z.boolean(), digest, note }),
  image: z.object({
    path: z.string(),
    data: z.string(),
    mimeType: z.string(),
    format: z.string(),
    width: z.number(),
    height: z.number(),
  }),
  list: z.object({ path: z.string(), text: z.string(), entries: z.number() }),
  write: written,
  chunk: z.object({ path: z.string(), size: z.number(), version: z.string(), data: z.string() }),
  edit: written,
  patch: patchOutputSchema,
  files: found,
  search: found,
} satisfies Record<keyof FileInputs, z.ZodType>;

export type FileOperation = keyof FileInputs;
export type FileOutput<Operation extends FileOperation> = z.output<(typeof FILE_OUTPUTS)[Operation]>;

export interface FileRequest<Operation extends FileOperation = FileOperation> {
  operation: Operation;
  input: FileInputs[Operation];
}

export const fileReplySchema = z.object({
  id: z.number(),
  output: z.unknown().optional(),
  error: failureSchema.optional(),
});
