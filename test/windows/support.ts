// These checks run on Windows, and on Windows Node under Wine. None needs MXC.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { openSession } from "../support/agent.ts";

if (process.platform !== "win32") throw new Error("These checks need Windows Node. `npm run test:wine` provides one.");

export const IS_WINE = existsSync(join(process.env.SYSTEMROOT, "System32", "wineboot.exe"));

/** A session in which commands run without a question. */
export async function openYoloSession(world, args = []) {
  const session = await openSession(world, args);
  session.screen.type("/permission yolo");
  await session.screen.next("mode_changed");
  return session;
}

export function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    if (error.code === "ESRCH") return false;
    throw error;
  }
}
