import { renameSync } from "node:fs";
import { errnoOf } from "./errors.ts";

const ATTEMPTS = 12;

/** On Windows a scanner or an editor that has the file open makes a rename fail for a moment. */
export function retryWhileHeld(action: () => void, platform: NodeJS.Platform = process.platform): void {
  for (let attempt = 1; ; attempt++) {
    try {
      return action();
    } catch (error) {
      const isHeld = platform === "win32" && ["EPERM", "EBUSY", "EACCES"].includes(errnoOf(error) ?? "");
      if (!isHeld || attempt === ATTEMPTS) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, attempt * attempt * 4);
    }
  }
}

export function replaceFile(from: string | Buffer, to: string | Buffer): void {
  retryWhileHeld(() => renameSync(from, to));
}
