// Whatever is in force is on the timeline and can be revoked, whatever else is broken.
import { existsSync, mkdirSync, readdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findLocations, shortHash } from "../../src/os/locations.ts";
import { openSession } from "../support/agent.ts";
import { dial, makeWorld, put, read } from "../support/world.ts";

const recordOf = (world) => join(findLocations(world.env).state, "projects", `${shortHash(world.project)}.json`);
const writeOutside = async (agent) => (await agent.sh("touch ../outside/file")).exit_code;
const warning = (screen, text) =>
  screen.next("notice", (event) => event.level === "warning" && event.text.includes(text));
const changes = (screen) => screen.ofType("grant_changed").map(({ action, kind }) => `${action} ${kind}`);

const FAULTS = {
  "is damaged": (world) => put(recordOf(world), "{ damaged"),
  "is a folder": (world) => mkdirSync(recordOf(world), { recursive: true }),
  "cannot be written": (world) => put(join(findLocations(world.env).state, "projects"), ""),
};

test.each(Object.keys(FAULTS))("when the project's record %s, `a` is logged, told and revoked", async (fault) => {
  const world = makeWorld();
  const { agent, screen, asking } = await openSession(world);
  FAULTS[fault](world);
  const { result } = await asking("a", "request_access", { write: [world.outside], reason: "to test" });
  expect(result).toEqual({ status: "granted" });
  const granted = await screen.next("grant_changed");
  expect([granted.action, granted.target, granted.remembered]).toEqual(["granted", world.outside, undefined]);
  await warning(screen, "could not be remembered");
  expect(await writeOutside(agent)).toBe(0);

  screen.type("/permission revoke ../outside");
  expect(await screen.next("grant_changed")).toMatchObject({ action: "revoked", target: world.outside });
  expect(await writeOutside(agent)).toBe(1);
});

test("a remembered grant is revoked though it cannot be forgotten, and the damaged record is left as it is", async () => {
  const world = makeWorld();
  const { agent, screen, asking } = await openSession(world);
  await asking("a", "request_access", { write: [world.outside], reason: "to test" });
  expect(await screen.next("grant_changed")).toMatchObject({ remembered: true });
  put(recordOf(world), "{ damaged");
  screen.type("/permission revoke ../outside");
  expect((await screen.next("grant_changed")).action).toBe("revoked");
  await warning(screen, "a later session will grant it again");
  expect([await writeOutside(agent), read(recordOf(world))]).toEqual([1, "{ damaged"]);
});

test("when one forward of a request cannot open, nothing of it is granted, and the person is told", async () => {
  const world = makeWorld();
  const [free, taken] = [await world.greeter(), await world.greeter()];
  const { agent, screen, asking } = await openSession(world);
  const listen = `require("net").createServer().listen(${taken}, "127.0.0.1", () => console.log("up"))`;
  const { job_id } = await agent.call("start_command", { command: ["node", "-e", listen] });
  await agent.call("poll_job", { job_id, until: "up" });

  const request = { write: [join(world.outside, "new")], host_ports: [free, taken], reason: "to test" };
  expect((await asking("a", "request_access", request)).result.error.message).toContain(`Port ${taken}`);
  await warning(screen, "nothing was granted");
  expect((await agent.sh(dial(free))).exit_code).toBe(1);
  expect([changes(screen), readdirSync(world.outside), existsSync(recordOf(world))]).toEqual([[], [], false]);
  expect((await agent.call("session_info")).grants).toEqual([]);

  await agent.call("stop_job", { job_id });
  expect((await asking("y", "request_access", request)).result).toEqual({ status: "granted" });
  expect((await agent.sh(dial(free))).stdout).toBe("hello from the host");
});

test("a granted folder that has become a link is revoked by its name", async () => {
  const world = makeWorld();
  const { agent, screen } = await openSession(world);
  screen.type("/permission allow ../outside");
  await screen.next("grant_changed");
  renameSync(world.outside, join(world.root, "moved"));
  symlinkSync("moved", world.outside);
  screen.type("/permission revoke ../outside");
  expect(await screen.next("grant_changed")).toMatchObject({ action: "revoked", target: world.outside });
  expect((await agent.call("session_info")).grants).toEqual([]);
});

test("a grant of the session's own folder is revoked like any other", async () => {
  const world = makeWorld();
  const { agent, screen } = await openSession(world, [], { cwd: world.home });
  const write = async () => (await agent.sh("touch file")).exit_code;
  screen.type("/permission allow .");
  await screen.next("grant_changed");
  expect(await write()).toBe(0);
  screen.type("/permission revoke .");
  await screen.next("grant_changed");
  expect(await write()).toBe(1);
});

test("a remembered grant that was left out is forgotten by a revoke, which is logged", async () => {
  const world = makeWorld();
  const gone = join(world.outside, "gone");
  put(
    recordOf(world),
    JSON.stringify({ version: 1, folder: world.project, grants: [{ kind: "write", target: gone }] }),
  );
  const { screen } = await openSession(world);
  await warning(screen, "is left out");
  screen.type(`/permission revoke ${gone}`);
  expect(await screen.next("grant_changed")).toMatchObject({ action: "revoked", target: gone });
  expect(JSON.parse(read(recordOf(world))).grants).toEqual([]);
});

test("with the state folder's disk full, a grant is on the timeline and is revoked", async () => {
  const world = makeWorld();
  const { state } = findLocations(world.env);
  mkdirSync(state, { recursive: true, mode: 0o700 });
  const smallDisk = ["--perms", "700", "--size", String(4 * 2 ** 20), "--tmpfs", state];
  const under = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", ...smallDisk];
  const { agent, screen, asking } = await openSession(world, [], { under });
  expect(await writeOutside(agent)).toBe(1);
  const filler = join(`/proc/${screen.ofType("session_started")[0].pid}/root`, state, "filler");
  expect(() => writeFileSync(filler, Buffer.alloc(5 * 2 ** 20))).toThrow("ENOSPC");

  const { result } = await asking("a", "request_access", { write: [world.outside], reason: "to test" });
  expect(result).toEqual({ status: "granted" });
  await warning(screen, "could not be remembered");
  expect(await writeOutside(agent)).toBe(0);
  screen.type("/permission revoke ../outside");
  await screen.next("grant_changed", ({ action }) => action === "revoked");
  expect([changes(screen), await writeOutside(agent)]).toEqual([["granted write", "revoked write"], 1]);
});
