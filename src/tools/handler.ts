import type { CallContext } from "../protocol/messages.ts";
import type { ToolResult } from "../protocol/results.ts";
import type { ToolInput, ToolName } from "../protocol/tools.ts";
import type { ToolContext } from "../session/tool-context.ts";

export type Handler<Name extends ToolName> = (
  context: ToolContext,
  input: ToolInput<Name>,
  call: CallContext,
) => Promise<ToolResult>;
