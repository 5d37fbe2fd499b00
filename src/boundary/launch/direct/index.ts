import type { ProcessTree } from "../backend.ts";
import { type DirectCommand, orderFor } from "./messages.ts";
import { spawnSupervised } from "./supervised.ts";

/** Runs a command with no sandbox. Its tree still ends when this process goes. */
export async function spawnDirect(command: DirectCommand): Promise<ProcessTree> {
  if (process.platform === "win32") return (await import("./windows.ts")).spawnOnWindows(command);
  return spawnSupervised(orderFor(command), command.stdio);
}
