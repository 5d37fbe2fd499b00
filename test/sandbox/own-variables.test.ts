// The sandbox's own variables override none of the person's settings, and cause no warnings.
import { existsSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { javaProxyVariables } from "../../src/boundary/egress/variables.ts";
import { knownCaches } from "../../src/boundary/policy/caches.ts";
import { connectAgent } from "../support/agent.ts";
import { makeWorld, names, put } from "../support/world.ts";

const quietly = (stdout) => ({ exit_code: 0, stdout, stderr: "" });

test("a job with no terminal is told that there is no colour, unless someone says otherwise", async () => {
  const world = makeWorld();
  const agent = await connectAgent(world);
  const SHOW = `node -p 'tty.WriteStream.prototype.getColorDepth() + " " + process.env.NO_COLOR'`;
  expect(await agent.sh(SHOW)).toMatchObject(quietly("1 1\n"));
  expect(await agent.sh(SHOW, { env: { FORCE_COLOR: "1" } })).toMatchObject(quietly("4 undefined\n"));
  expect(await agent.sh(`FORCE_COLOR=1 ${SHOW}`)).toMatchObject(quietly("4 undefined\n"));
  const forced = await connectAgent(world, undefined, { env: { FORCE_COLOR: "1" } });
  expect(await forced.sh(SHOW)).toMatchObject(quietly("4 undefined\n"));
});

test("npm keeps the person's cache and is quiet beside pnpm; fnm and uv get private places", async () => {
  const world = makeWorld({ files: { "pnpm-lock.yaml": "" } });
  put(join(world.home, ".npmrc"), "cache=~/npm-cache\r\nupdate-notifier=false\r\n");
  for (const version of ["old", "new"]) put(join(world.outside, version, "bin/which-node"), `echo ${version}`, 0o755);
  const link = join(world.outside, "shell");
  symlinkSync(join(world.outside, "old"), link);
  const env = { FNM_MULTISHELL_PATH: link, PATH: `${link}/bin:${world.env.PATH}`, UV_LINK_MODE: "symlink" };
  const agent = await connectAgent(world, undefined, { env });

  expect(await agent.sh("npm config get cache && touch ~/npm-cache/new")).toMatchObject(
    quietly(`${world.home}/npm-cache\n`),
  );
  expect(names(join(world.home, "npm-cache"))).toEqual([]);
  const use = `which-node && ln -sfn ${world.outside}/new $FNM_MULTISHELL_PATH && which-node`;
  expect(await agent.sh(use)).toMatchObject(quietly("old\nnew\n"));
  expect(readlinkSync(link)).toBe(join(world.outside, "old"));
  expect(await agent.sh("mkdir -p $UV_TOOL_DIR $UV_TOOL_BIN_DIR && echo $UV_LINK_MODE")).toMatchObject(
    quietly("symlink\n"),
  );
});

test("Maven's repository is writable where bubblewrap has no overlays", async () => {
  const world = makeWorld();
  mkdirSync(join(world.home, ".m2/repository"), { recursive: true });
  const real = (await world.host("command -v bwrap")).stdout.trim();
  put(join(world.outside, "bwrap"), `#!/bin/sh\ncase "$*" in *--overlay*) exit 1;; esac\nexec ${real} "$@"`, 0o755);
  const agent = await connectAgent(world, undefined, { env: { PATH: `${world.outside}:${world.env.PATH}` } });
  expect(
    await agent.sh("mkdir ~/.m2/repository/org && ! grep ' - overlay .*/maven/' /proc/self/mountinfo"),
  ).toMatchObject(quietly(""));
  expect(existsSync(join(world.home, ".m2/repository/org"))).toBe(false);
});

test("no setting moves a cache onto a secret, and a file that the agent can write moves none", async () => {
  const world = makeWorld({ files: { npmrc: "cache=~/chosen-by-agent\n" } });
  put(join(world.home, ".ssh/id"), "made-up");
  put(join(world.home, ".config/go/env"), `GOCACHE=${world.home}/.ssh\n`);
  symlinkSync(world.path("npmrc"), join(world.home, ".npmrc"));
  const agent = await connectAgent(world);
  expect(await agent.sh("cat ~/.ssh/id")).toMatchObject({ exit_code: 1, stdout: "" });
  expect(existsSync(join(world.home, "chosen-by-agent"))).toBe(false);
  expect((await world.host("cat ~/.ssh/id")).stdout).toBe("made-up");
});

test.each([
  ["maven", "/h/.m2/settings.xml", "<!-- <localRepository>/no</localRepository> -->", "/h/.m2/repository"],
  ["maven", "/h/.m2/settings.xml", "<localRepository>${user.home}/jars</localRepository>", "/h/jars"],
  ["go-path", "/h/.config/go/env", "GOPATH=/a:/b\n", "/a/pkg"],
  ["pnpm", "/h/.config/pnpm/config.yaml", '\uFEFFstoreDir: "/store" # mine', "/store"],
  ["npm", "/h/.npmrc", "cache=.cache", undefined],
])("the cache of %s follows %s: %s", (name, file, text, path) => {
  const caches = knownCaches("/h", {}, (asked) => (asked === file ? text : undefined));
  expect(caches.find((cache) => cache.name === name)?.path).toBe(path);
});

test("build tools always get the proxy, and every JVM once there is a host to reach", () => {
  const before = javaProxyVariables(8000, false, { MAVEN_OPTS: "-Xmx1g" });
  expect(before.MAVEN_OPTS).toMatch(/^-Xmx1g .*proxyPort=8000 .*useSystemProperties=true/);
  expect(before.JAVA_TOOL_OPTIONS).toBeUndefined();
  expect(javaProxyVariables(8000, true, {}).JAVA_TOOL_OPTIONS).toContain("-Dhttps.proxyPort=8000");
});
