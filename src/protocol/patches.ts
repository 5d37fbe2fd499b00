import * as z from "zod";
import { fileChangeSchema } from "./events.ts";

/** What the file worker answers to a patch. */
export const patchOutputSchema = z.object({
  changes: z.array(fileChangeSchema),
  /** Tells of the hunks that did not fit exactly as they were written. */
  note: z.string().optional(),
});
