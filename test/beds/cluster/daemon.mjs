import { spawn } from "node:child_process";
import { openSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Starts a program that the cluster needs, with its log and its id in `folder`. If it ends, so does the run. */
export function startDaemon(folder, [program, ...args]) {
  const logFile = join(folder, `${program}.log`);
  const log = openSync(logFile, "w");
  // QEMU keeps its disks' changes in TMPDIR.
  const child = spawn(program, args, {
    cwd: folder,
    stdio: ["pipe", log, log],
    env: { ...process.env, TMPDIR: folder },
  });
  writeFileSync(join(folder, `${program}.pid`), String(child.pid));
  child.on("exit", (code, signal) => {
    console.error(`${program} ended with ${signal ?? code}:\n${readFileSync(logFile, "utf8").slice(-3000)}`);
    process.exit(1);
  });
}

/** Runs `use` while the program is suspended. */
export async function whileSuspended(folder, program, use) {
  const pid = Number(readFileSync(join(folder, `${program}.pid`), "utf8"));
  process.kill(pid, "SIGSTOP");
  try {
    return await use();
  } finally {
    process.kill(pid, "SIGCONT");
  }
}
