import * as z from "zod";
import { CHANGES, READS, word, type ToolDefinition } from "./definition.ts";

export const BROWSER_TOOLS = {
  browser_open: {
    description:
      "Opens a page in the sandbox's browser. Gives an accessibility snapshot with element refs, console messages and failed requests.",
    annotations: { ...CHANGES, destructiveHint: false },
    needs: "browser",
    input: z.strictObject({ url: word.min(1).max(8192) }),
  },
  browser_act: {
    description:
      "Acts on the open page, and gives what changed. snapshot gives all of it, or of ref. dialog answers the open dialog.",
    annotations: CHANGES,
    needs: "browser",
    input: z.strictObject({
      action: z.enum([
        "click",
        "type",
        "press",
        "select",
        "wait",
        "close",
        "hover",
        "evaluate",
        "resize",
        "dialog",
        "snapshot",
      ]),
      ref: z.string().max(40).optional().describe("From the snapshot, such as e5"),
      text: z
        .string()
        .optional()
        .describe(
          "To type or wait for; a key; an option; JavaScript, with ref as `element`; a size, 375x667; a prompt's answer",
        ),
      accept: z.boolean().optional().describe("For dialog. Default true"),
    }),
  },
  browser_screenshot: {
    description: "An image of the open page.",
    annotations: READS,
    needs: "browser",
    input: z.strictObject({ full_page: z.boolean().optional() }),
  },
} satisfies Record<string, ToolDefinition>;
