import { spawn } from "node:child_process";
import { openSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Starts a program that the cluster needs, with its log in `folder`. If it ends, so does the run. */
export function startDaemon(folder, [program, ...args]) {
  const logFile = join(folder, `${program}.log`);
  const log = openSync(logFile, "w");
  // QEMU keeps its disks' changes in TMPDIR.
  const child = spawn(program, args, {
    cwd: folder,
    stdio: ["pipe", log, log],
    env: { ...process.env, TMPDIR: folder },
  });
  child.on("exit", (code, signal) => {
    console.error(`${program} ended with ${signal ?? code}:\n${readFileSync(logFile, "utf8").slice(-3000)}`);
    process.exit(1);
  });
}
