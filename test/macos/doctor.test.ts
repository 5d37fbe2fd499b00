import { join } from "node:path";
import { expect, test } from "vitest";
import { TRIALS } from "../../src/boundary/launch/canary/promises.ts";
import { names, put } from "../support/world.ts";
import { simulateMacos } from "./simulation/index.ts";

const makeMac = simulateMacos();

test("doctor tries every promise, and leaves the user's folders as they were", async () => {
  const world = makeMac();
  const { code, stdout } = await world.run(["doctor", "--json"]);
  const { backend, checks } = JSON.parse(stdout);
  expect([code, backend]).toEqual([0, "seatbelt"]);
  expect(checks.map(({ name }) => name)).toEqual(["configuration", "sandbox", ...Object.keys(TRIALS)]);
  expect(["T", "C"].flatMap((folder) => names(join(world.root, "machine", folder)))).toEqual([]);
});

test("a Mac that is more open than the profile says runs nothing", async () => {
  const world = makeMac();
  const rules = '(allow process-info* signal ipc-posix-shm* mach-lookup) (allow file-read* (regex #"^/dev/ttys"))';
  put(join(world.root, "machine/added.sb"), rules);
  const { code, stdout, stderr } = await world.sandbox(["--", "echo", "ran"]);
  expect([code, stdout]).toEqual([125, ""]);
  expect(stderr.match(/\w+(?= was not blocked)/g)).toEqual([
    "signal",
    "variables",
    "terminal",
    "shared_memory",
    "services",
  ]);
});
