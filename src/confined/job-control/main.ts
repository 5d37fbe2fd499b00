// The parent of a program that runs at the person's terminal. It leads the session of the program's own terminal, as a
// shell would. Without it the program's process group is orphaned, and the kernel discards Ctrl-Z.
import { writeSync } from "node:fs";
import { unless } from "../../base/errors.ts";
import { sealDescriptors } from "../../os/libc.ts";
import { entryPoint } from "../../os/locations.ts";
import { sendSignal } from "../../os/processes.ts";
import { ignoreTerminalStops } from "../../os/self.ts";
import { collectOrStopped, spawnProgram } from "../../os/spawn.ts";
import { FORWARDED_SIGNALS, stopReport } from "../../protocol/job-control.ts";

const REPEAT_MS = 1000;

const [token = "", ...argv] = process.argv.slice(2);
let stops = 0;
/** Whether the last stop has yet to be answered, which SIGCONT does. */
let isWaiting = false;

function reportStop(): void {
  if (isWaiting) unless(["EAGAIN", "EIO"], () => writeSync(1, stopReport(token, stops)));
}

function checkProgram(): void {
  const state = collectOrStopped(program);
  if (typeof state === "object") process.exit(state.code);
  if (state !== "stopped") return;
  stops++;
  isWaiting = true;
  reportStop();
}

// Agents run `pkill node`.
process.title = "paddock-job";
for (const signal of FORWARDED_SIGNALS) process.on(signal, () => sendSignal(program, signal));
process.on("SIGCHLD", checkProgram);
process.on("SIGCONT", () => (isWaiting = false));
ignoreTerminalStops();
sealDescriptors();

const program = spawnProgram({
  file: process.execPath,
  argv: [process.execPath, entryPoint("job-start"), ...argv],
  env: process.env as Record<string, string>,
  stdio: [0, 1, 2],
  inSession: true,
});
// A second Ctrl-Z discards the terminal's unread output, and perhaps the report. The timer also keeps Node running.
setInterval(reportStop, REPEAT_MS);
