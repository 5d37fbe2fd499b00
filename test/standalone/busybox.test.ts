import { join } from "node:path";
import { expect, test } from "vitest";
import { inTerminal } from "../support/terminal.ts";
import { makeWorld, put } from "../support/world.ts";

test("a program gets its terminal from a setsid that has no long options, as BusyBox's", async () => {
  const world = makeWorld();
  const real = (await world.host("command -v setsid")).stdout.trim();
  put(join(world.outside, "setsid"), `#!/bin/sh\ncase $1 in --?*) exit 1;; esac\nexec ${real} "$@"\n`, 0o755);
  const env = { PATH: `${world.outside}:${world.env.PATH}` };
  const terminal = inTerminal(world, ["sandbox", "--", "sh", "-c", "echo up >/dev/tty"], { env });
  expect([(await terminal.exited).exitCode, terminal.raw()]).toEqual([0, expect.stringContaining("up")]);
});
