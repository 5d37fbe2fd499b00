import { textResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

export const sessionInfo: Handler<"session_info"> = async (context) => textResult(await context.describe());
