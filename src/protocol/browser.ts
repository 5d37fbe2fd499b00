import * as z from "zod";
import type { Denial } from "./grants.ts";
import { failureSchema } from "./results.ts";
import type { ToolInput } from "./tools.ts";

export type ActRequest = { operation: "act" } & ToolInput<"browser_act">;

export type BrowserRequest =
  | { operation: "open"; url: string }
  | ActRequest
  | { operation: "describe"; ref: string }
  | { operation: "screenshot"; fullPage: boolean };

export interface DialogAnswer {
  accept: boolean;
  /** For a prompt. */
  text?: string;
}

/** Without `accept`, the texts "accept" and "dismiss" mean just that. */
export function dialogAnswerOf({ accept, text }: ToolInput<"browser_act">): DialogAnswer {
  if (accept === undefined && (text === "accept" || text === "dismiss")) return { accept: text === "accept" };
  return { accept: accept ?? true, text };
}

export const browserReplySchema = z.object({
  url: z.string(),
  title: z.string().optional(),
  /** The snapshot or what changed in it, an element's role and name, or a PNG in base64. */
  content: z.string(),
  /** The value that `evaluate` gave. */
  result: z.string().optional(),
  /** What has happened since the last reply, a line for each. */
  events: z.array(z.string()).default([]),
  /** The origins of the requests that failed, with the cause. */
  failedOrigins: z.array(z.object({ origin: z.string(), cause: z.string() })).default([]),
  /** Why the action failed. What happened meanwhile often explains that, so it is still a reply. */
  failure: failureSchema.optional(),
});
export type WorkerReply = z.input<typeof browserReplySchema>;

/** `denied` is the session's own knowledge. The browser, which a page may have taken over, cannot set it. */
export type BrowserReply = z.output<typeof browserReplySchema> & { denied?: Denial[] };
