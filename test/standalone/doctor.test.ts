import { join } from "node:path";
import { expect, test } from "vitest";
import { attemptsHere } from "../../src/boundary/launch/canary/promises.ts";
import { LANDLOCK, makeWorld, PADDOCK, put, WITHOUT_NAMESPACES } from "../support/world.ts";

test.each([
  ["bubblewrap", [], []],
  ["landlock", LANDLOCK, ["file_mode", "protected", "protected_move"]],
])("on %s every promise is tried, and holds but for the gaps", async (name, flags, throughGaps) => {
  const { code, stdout } = await makeWorld().run(["doctor", "--json", ...flags]);
  const { checks, backend } = JSON.parse(stdout);
  expect([code, backend, checks.map(({ name }) => name)]).toEqual([
    0,
    name,
    ["configuration", "sandbox", ...attemptsHere()],
  ]);
  expect(checks.filter(({ detail }) => detail.includes("by the gap")).map(({ name }) => name)).toEqual(throughGaps);
});

test("a bwrap that confines nothing is found out", async () => {
  const world = makeWorld();
  const real = (await world.host("command -v bwrap")).stdout.trim();
  put(
    join(world.outside, "bwrap"),
    `#!/bin/bash\n[ "$1" = --args ] && exec ${real} "$1" "$2" --dev-bind / / "\${@:3}"\nexec ${real} "$@"`,
    0o755,
  );
  const { code, stdout } = await world.run(["doctor"], { env: { PATH: `${world.outside}:${world.env.PATH}` } });
  expect(code).toBe(1);
  expect(stdout).toMatch(/✗ write_outside .* succeeds\n {2}fix: .*\n✗ secret/);
  expect(stdout).toMatch(/✗ protected [^]*✗ state [^]*✗ unix_socket [^]*✗ shared_memory /);
});

test("with user namespaces off it names the cause, its fix, and the other backend", async () => {
  const world = makeWorld();
  const { code, stdout } = await world.host(`${WITHOUT_NAMESPACES.join(" ")} node ${PADDOCK} doctor`);
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /✗ sandbox .*landlock backend works here.*\n {2}fix: .*accept_gaps=\[protected_paths,file_metadata/,
  );
});

test.each(["read_only", "agent"])("inside a %s sandbox it says that it is nested", async (profile) => {
  const { code, stdout } = await makeWorld().sandbox([
    "-c",
    `sandbox.profile=${profile}`,
    "--",
    "node",
    PADDOCK,
    "doctor",
  ]);
  expect([code, stdout]).toEqual([1, expect.stringContaining("already inside a sandbox")]);
});
