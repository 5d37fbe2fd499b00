// Ubuntu's restriction, played by stand-ins under a root of the test's own. Nothing of this machine's is changed.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { pastGuard } from "../support/agent.ts";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld, put, read } from "../support/world.ts";

const SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

test("doctor installs the AppArmor profile on a yes alone, and then finds a working sandbox", async () => {
  const world = makeWorld();
  const root = world.outside;
  const [profile, loaded, refuses] = ["etc/apparmor.d/paddock-bwrap", "loaded", "refuses"].map((name) =>
    join(root, name),
  );
  const program = (folder, name, script) => put(join(folder, "bin", name), `#!/bin/sh\n${script}\n`, 0o755);
  const realBwrap = (await world.host("command -v bwrap")).stdout.trim();
  mkdirSync(join(profile, ".."), { recursive: true });
  put(root + SWITCH, "1\n");
  const bwrap = program(
    root,
    "bwrap",
    `[ -e ${loaded} ] && exec ${realBwrap} "$@"; echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1`,
  );
  // It moves the file under the test's root.
  program(
    root,
    "sudo",
    `[ -e ${refuses} ] && exit 1; if [ $# = 2 ]; then "$1" "${root}$2"; else "$1" "$2" "${root}$3"; fi`,
  );
  program(root, "apparmor_parser", `[ "$1" = -r ] && cp "$2" ${loaded}`);
  // The agent can write this one, so it must not be the one that gets the password.
  program(world.project, "sudo", "exit 1");
  const preload = put(
    join(root, "preload.cjs"),
    `const fs = require("fs"), open = fs.openSync, moved = ["${SWITCH}", "/.dockerenv", "/run/.containerenv"];
    fs.openSync = (path, ...rest) => open(moved.includes(path) ? "${root}" + path : path, ...rest);`,
  );
  const env = { PATH: `${world.project}/bin:${root}/bin:${world.env.PATH}`, NODE_OPTIONS: `--require ${preload}` };

  async function doctor(answer: string) {
    const terminal = inTerminal(world, ["doctor"], { env, cols: 400 });
    await terminal.shows("with sudo? [y/N]");
    await pastGuard();
    terminal.press(`${answer}\r`);
    const { exitCode } = await terminal.exited;
    return { exitCode, text: terminal.raw() };
  }

  expect(await doctor("")).toMatchObject({ exitCode: 1, text: expect.stringContaining("`paddock doctor` offers") });
  put(refuses, "");
  expect(await doctor("y")).toMatchObject({
    exitCode: 1,
    text: expect.stringMatching(/✗ apparmor +`sudo .*tee.*failed/),
  });
  expect(existsSync(profile)).toBe(false);
  await world.host(`rm ${refuses}`);
  expect(await doctor("y")).toMatchObject({ exitCode: 0, text: expect.stringContaining("bubblewrap starts") });
  expect(read(loaded)).toBe(`abi <abi/4.0>,\nprofile paddock-bwrap ${bwrap} flags=(unconfined) {\n  userns,\n}\n`);
});
