import { jsonResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

export const sessionInfo: Handler<"session_info"> = async (context) => jsonResult(await context.describe());
