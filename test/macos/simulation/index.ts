// A simulation of macOS on Linux. Paddock's own darwin code runs unchanged, over a preloaded library that gives it
// Apple's calls, bash as /bin/sh, names that ignore case, and no /proc or inotify. In place of Seatbelt, that library
// applies the generated profile to calls into libc, and denies with EPERM.
//
// It shows that Paddock works where macOS behaves as modelled here. It is no sandbox, and says nothing of Apple's kernel.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { makeWorld } from "../../support/world.ts";

const SOURCES = ["profile.c", "files.c", "processes.c", "darwin.c"];

/** Builds the library for one test file. Returns what makes a world in which all that is started is simulated. */
export function simulateMacos() {
  let library = "";
  beforeAll(() => {
    const folder = mkdtempSync("/var/tmp/paddock-simulation-");
    library = join(folder, "macos.so");
    execFileSync("gcc", ["-shared", "-fPIC", "-w", "-o", library, ...SOURCES, "-ldl", "-lrt"], {
      cwd: import.meta.dirname,
    });
  });
  afterAll(() => rmSync(join(library, ".."), { recursive: true }));

  return (options = {}) => {
    const world = makeWorld(options);
    const machine = join(world.root, "machine");
    for (const name of ["T", "C"]) mkdirSync(join(machine, name), { recursive: true, mode: 0o700 });
    Object.assign(world.env, {
      LD_PRELOAD: library,
      NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, "preload.cjs"))}`,
      SIMULATED_MACHINE: machine,
    });
    return world;
  };
}
