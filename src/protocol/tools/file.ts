import * as z from "zod";
import { CHANGES, path, READS, word, type ToolDefinition } from "./definition.ts";

const encoding = word.max(60).optional().describe("If not UTF-8: windows-1252, shift_jis, utf-16le…");

export const FILE_TOOLS = {
  read_file: {
    description: "A text file, as it is. When the text is cut, a last line says how to go on.",
    annotations: READS,
    input: z.strictObject({
      path,
      offset: z.int().min(1).optional().describe("First line, from 1"),
      limit: z.int().min(1).optional().describe("Number of lines"),
      line_numbers: z.boolean().optional().describe("Starts each line with its number and a tab"),
      encoding,
    }),
  },
  get_image: {
    description: "A PNG, JPEG, GIF, WebP, BMP, TIFF or AVIF image, converted and scaled to fit model limits.",
    annotations: READS,
    input: z.strictObject({ path, original: z.boolean().optional().describe("The file's own bytes, unconverted") }),
  },
  list_directory: {
    description: "The sorted names in a folder, one a line. Folders end in /.",
    annotations: READS,
    input: z.strictObject({ path: path.optional() }),
  },
  write_file: {
    description: "Creates or replaces a file atomically. Parent folders are made; the mode and symlinks are kept.",
    annotations: { ...CHANGES, idempotentHint: true },
    input: z.strictObject({ path, content: z.string(), encoding }),
  },
  edit_file: {
    description:
      "Replaces exact text in a file: all edits, in order, or none. Line endings and every other byte are kept.",
    annotations: CHANGES,
    input: z.strictObject({
      path,
      edits: z
        .array(
          z.strictObject({ old_text: z.string().min(1), new_text: z.string(), replace_all: z.boolean().optional() }),
        )
        .min(1),
      encoding,
    }),
  },
  apply_patch: {
    description: "Adds, updates, deletes and renames files: all of them, or none.",
    annotations: CHANGES,
    input: z.strictObject({ patch: z.string().min(1).describe("A unified diff, or the *** Begin Patch form") }),
  },
  list_files: {
    description: "The files below a folder, recursively, honouring .gitignore.",
    annotations: READS,
    input: z.strictObject({
      path: path.optional(),
      glob: path.optional().describe("Such as *.ts or src/**"),
      include_ignored: z.boolean().optional(),
    }),
  },
  search_text: {
    description: "Searches files with ripgrep, honouring .gitignore. Gives path:line:text lines.",
    annotations: READS,
    input: z.strictObject({
      pattern: word.min(1).max(16_384).describe("A regular expression"),
      path: path.optional(),
      glob: path.optional(),
      context: z.int().min(0).max(100).optional().describe("Lines around each match"),
      ignore_case: z.boolean().optional(),
      multiline: z.boolean().optional().describe("A match may span lines, and . matches a line break"),
      files_only: z.boolean().optional().describe("Only the paths of matching files"),
      limit: z.int().min(1).optional().describe("Most matches, or files, to give"),
      include_ignored: z.boolean().optional(),
    }),
  },
} satisfies Record<string, ToolDefinition>;
