import { firstResult } from "./commands/wait.ts";
import type { Handler } from "./handler.ts";

export const withoutSandbox: Handler<"without_sandbox"> = (context, input, call) =>
  firstResult(context, context.requestOutside(input, call.client), input, call);
