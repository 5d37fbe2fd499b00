// What `paddock run` gives the programs inside.
import * as z from "zod";
import type { ToolName } from "./tools.ts";

/** It names the file that says where the session's tools are. `paddock mcp` then serves those. */
export const RUN_VARIABLE = "PADDOCK_RUN";
export const runFileSchema = z.object({ id: z.string(), port: z.int(), secret: z.string() });

/** An agent that is inside has a shell and file tools of its own, and needs only to ask. */
export const INSIDE_TOOLS: ToolName[] = ["session_info", "request_access", "without_sandbox", "poll_job", "stop_job"];
export const isInsideTool = (name: string): boolean => INSIDE_TOOLS.some((tool) => tool === name);

/** What an agent's private folder starts with. Names are relative to `folder`. */
export interface Seeds {
  folder: string;
  /** Each is written when it is absent, or when it is not what was given last time. */
  files: Record<string, string>;
  /** Each is made when nothing has its name. */
  links: Record<string, string>;
}
