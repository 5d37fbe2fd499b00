import * as z from "zod";
import { CHANGES, READS, word, type ToolDefinition } from "./definition.ts";

export const BROWSER_TOOLS = {
  browser_open: {
    description:
      "Opens a page in the sandbox's browser. Gives an accessibility snapshot with element refs, and console errors.",
    annotations: { ...CHANGES, destructiveHint: false },
    needs: "browser",
    input: z.strictObject({ url: word.min(1).max(8192) }),
  },
  browser_act: {
    description: "Acts on the open page, and gives its snapshot again.",
    annotations: CHANGES,
    needs: "browser",
    input: z.strictObject({
      action: z.enum(["click", "type", "press", "select", "wait", "close"]),
      ref: z.string().max(40).optional().describe("From the snapshot, such as e5"),
      text: z.string().optional().describe("To type, the key to press, the option to select, or to wait for"),
    }),
  },
  browser_screenshot: {
    description: "An image of the open page.",
    annotations: READS,
    needs: "browser",
    input: z.strictObject({ full_page: z.boolean().optional() }),
  },
} satisfies Record<string, ToolDefinition>;
