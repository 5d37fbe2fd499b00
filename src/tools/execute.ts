import { firstResult } from "./commands/wait.ts";
import type { Handler } from "./handler.ts";

export const execute: Handler<"execute"> = (context, input, call) =>
  firstResult(context, context.startCommand(input, "none", call.client), input, call);
