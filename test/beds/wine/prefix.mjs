// A Wine prefix that calls itself Windows 10, and the command line that runs a program in it.
import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const SET_UP_LIMIT_MS = 5 * 60_000;

// The program has no network but its own loopback. Wine's server and all that it runs end with the process namespace.
const ALONE = "bwrap --unshare-net --unshare-pid --die-with-parent --dev-bind / / --proc /proc".split(" ");

function inPrefix(prefix, argv) {
  // Wine would otherwise offer to download Mono and Gecko, add to the desktop's menus, and wait in its debugger.
  const disabled = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=";
  // Wine spells file names in the locale's encoding, and cannot make one that it has no letters for.
  const variables = [`WINEPREFIX=${prefix}`, "WINEDEBUG=-all", `WINEDLLOVERRIDES=${disabled}`, "LC_ALL=C.UTF-8"];
  return [...ALONE, "env", ...variables, ...argv];
}

export const wineCommand = (prefix, argv) => inPrefix(prefix, ["wine", ...argv]);

/** Rust's standard library needs a function that Wine 8 lacks, and ripgrep, sharp and vitest all hold Rust. */
function addProcessPrng(prefix) {
  const library = join(prefix, "drive_c/windows/system32/bcryptprimitives.dll");
  if (existsSync(library)) return;
  const definition = join(prefix, "bcryptprimitives.def");
  // SystemFunction036 is RtlGenRandom, which takes the same arguments.
  writeFileSync(definition, "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n");
  execFileSync("x86_64-w64-mingw32-ld", ["--shared", "--entry=0", "-o", library, definition], { stdio: "inherit" });
}

/** Returns the prefix's folder. */
export function preparePrefix(bed) {
  const prefix = join(bed, "prefix");
  const ready = join(prefix, "ready");
  if (existsSync(ready)) return prefix;
  rmSync(prefix, { recursive: true, force: true });
  // The server saves the registry as it ends, so the namespace must wait for it.
  const [program, ...args] = inPrefix(prefix, ["sh", "-c", "wine winecfg -v win10 && wineserver --wait"]);
  execFileSync(program, args, { stdio: "inherit", timeout: SET_UP_LIMIT_MS, killSignal: "SIGKILL" });
  addProcessPrng(prefix);
  writeFileSync(ready, "");
  return prefix;
}
