// Runs the Windows checks on Windows Node under Wine. Arguments go to vitest.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { copyProject, installNode } from "./packages.mjs";
import { preparePrefix, wineCommand } from "./prefix.mjs";

const TIME_LIMIT_MS = 15 * 60_000;
const SERVER_CRASH = /^wineserver.*Assertion/m;

if (process.platform !== "linux" || process.arch !== "x64") {
  console.error("The Wine bed needs Linux on x86-64. On Windows, set PADDOCK_SUITE=windows and run `npm test`.");
  process.exit(1);
}

const bed = resolve(process.env.PADDOCK_BEDS_CACHE || join(homedir(), ".cache/paddock-beds"), "wine");
mkdirSync(bed, { recursive: true });
const nodeFolder = installNode(bed);
const project = copyProject(bed);
const prefix = preparePrefix(bed);

// Under Wine, the first Node cannot use a pipe or a terminal of Linux as a stream.
const logFile = join(bed, "last-run.log");
const log = openSync(logFile, "w");

const vitest = ["node.exe", "node_modules/vitest/vitest.mjs", "run", ...process.argv.slice(2)];
const [program, ...args] = wineCommand(prefix, vitest);
const wine = spawn(program, args, {
  cwd: project,
  env: { ...process.env, WINEPATH: `Z:${nodeFolder.replaceAll("/", "\\")}`, PADDOCK_SUITE: "windows", NO_COLOR: "1" },
  stdio: ["ignore", log, log],
  timeout: TIME_LIMIT_MS,
  killSignal: "SIGKILL",
});
closeSync(log);

let output = "";
function followLog() {
  const all = readFileSync(logFile, "utf8");
  process.stdout.write(all.slice(output.length));
  output = all;
  // Without the server, every Windows process waits for ever.
  if (SERVER_CRASH.test(output)) wine.kill("SIGKILL");
}
const follower = setInterval(followLog, 1000);
const [status, signal] = await once(wine, "exit");
clearInterval(follower);
followLog();

if (SERVER_CRASH.test(output)) console.error("Wine's own server crashed, so the checks did not finish.");
else if (signal) console.error(`Wine did not finish within ${TIME_LIMIT_MS / 60_000} minutes, or was killed.`);
// Wine can end with status 0 when the program crashed as it started.
process.exitCode = status === 0 && /Tests +\d+ passed/.test(output) ? 0 : 1;
