// Here the watcher enforces the limits. `npm run test:vm` runs the same tests under systemd, where a cgroup does.
// Every hog is bounded in size and time.
import { availableParallelism } from "node:os";
import { describe, expect, test } from "vitest";
import { parseConfig } from "../../src/boundary/policy/config/parse.ts";
import { parseSize } from "../../src/boundary/policy/limits.ts";
import { connectAgent } from "../support/agent.ts";
import { LANDLOCK, makeWorld, markedSleep, PADDOCK, read } from "../support/world.ts";

const ENFORCER = process.env.PADDOCK_TEST_CGROUP ? "cgroup" : "watcher";
const env = { XDG_RUNTIME_DIR: ENFORCER === "cgroup" ? process.env.XDG_RUNTIME_DIR : "/nonexistent" };
const LIMITS = ["-c", "sandbox.limits={memory: 128M, processes: 40, cpus: 1}"];

const hold = (megabytes, seconds) =>
  `perl -e '$| = 1; vec($held, ${megabytes} * 2**20, 8) = 1; print "holding\\n"; sleep ${seconds}'`;
const flood = (sleep) => `for n in $(seq 100); do ${sleep} & done; echo flooded; wait`;
// Processes that share 80 MB, and keep coming and going, must count as 80.
const SHARING = `perl -e 'vec($held, 80 * 2**20, 8) = 1; for (1 .. 25) { for (1 .. 4) { fork or do { select undef, undef, undef, 0.02; exit } } 1 while wait > 0 } print "shared"'`;

describe.each([
  ["bubblewrap", []],
  ["landlock", LANDLOCK],
])("on %s", (_, flags) => {
  test("the job that breaks a limit is ended and told why, and the others go on", async () => {
    const world = makeWorld();
    const agent = await connectAgent(world, ["--root", world.project, ...flags, ...LIMITS], { env });
    const { limits } = await agent.call("session_info");
    expect(limits).toMatchObject({ memory: 128 * 2 ** 20, processes: 40, cpus: 1, enforced_by: ENFORCER });
    const server = await agent.call("start_command", { shell: hold(5, 600) });
    await agent.call("poll_job", { job_id: server.job_id, until: "holding" });
    const sleeper = markedSleep();

    const stopped = (limit) => ({ status: "stopped", note: expect.stringContaining(`sandbox.limits.${limit}`) });
    expect(await agent.sh(hold(300, 20))).toMatchObject(stopped("memory (128.0 MiB)"));
    // Neither is over the limit alone, and one has left its parent.
    expect(await agent.sh(`(setsid ${hold(80, 20)} &); ${hold(80, 20)}`)).toMatchObject(stopped("memory"));
    expect(await agent.sh(flood(sleeper.script))).toMatchObject(stopped("processes (40)"));
    expect(sleeper.running()).toBe(0);

    expect(await agent.sh(SHARING)).toMatchObject({ status: "exited", stdout: "shared" });
    expect(await agent.call("poll_job", { job_id: server.job_id, wait_seconds: 0 })).toMatchObject({
      status: "running",
    });
    const cpus = ENFORCER === "cgroup" ? "cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/../cpu.max" : "nproc";
    expect((await agent.sh(cpus)).stdout).toBe(ENFORCER === "cgroup" ? "100000 100000\n" : "1\n");
    expect(read(`/proc/${agent.pid}/cgroup`)).toBe(read("/proc/self/cgroup"));
  });

  test("with no limit the same hogs run, and are the kernel's first choice", async () => {
    const world = makeWorld();
    const agent = await connectAgent(world, ["--root", world.project, ...flags], { env });
    const result = await agent.sh(`${hold(300, 0)}; ${flood("sleep 0.3")}; nproc; cat /proc/self/oom_score_adj`);
    expect(result.stdout).toBe(`holding\nflooded\n${availableParallelism()}\n1000\n`);
    expect(read(`/proc/${agent.pid}/oom_score_adj`)).toBe(read("/proc/self/oom_score_adj"));
  });
});

test("sandbox, run and the library have the limits too, and doctor says what enforces them", async () => {
  const world = makeWorld();
  const hog = ["sh", "-c", hold(300, 20)];
  const program = `
    const { sandbox } = await import(${JSON.stringify(PADDOCK.replace("paddock.js", "index.mjs"))});
    const box = await sandbox({ limits: { memory: "128M" } });
    console.log((await box.run(${JSON.stringify(hog)})).note, (await box.run(["echo", "next"])).stdout);
    await box.close();
    await sandbox({ limits: { memory: NaN } }).catch((error) => console.log(error.code));`;
  const named = expect.stringContaining("sandbox.limits.memory");
  for (const command of ["sandbox", "run"])
    expect(await world.run([command, ...LIMITS, "--", ...hog], { env })).toMatchObject({ code: 137, stderr: named });
  const library = await world.host('node --input-type=module -e "$PROGRAM"', { env: { ...env, PROGRAM: program } });
  expect(library).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/sandbox.limits.memory.* next\n\ninvalid_argument/),
  });
  expect((await world.run(["doctor", ...LIMITS], { env })).stdout).toContain(`cpus 1, enforced by a ${ENFORCER}`);
});

test("a limit that makes no sense is a configuration error", () => {
  expect(["4G", "4gb", "4 GiB", "4096M", 2 ** 32].map(parseSize)).toEqual(Array(5).fill(2 ** 32));
  const fault = (entry) => () => parseConfig(`sandbox:\n  limits:\n    ${entry}`, "config.yaml");
  for (const entry of [
    "memory: 4",
    "memory: -1G",
    "memory: lots",
    "memory: 50%",
    "memory: 1,5G",
    "memory: 99999999999T",
    "processes: 0",
    "processes: 1.5",
    "cpus: 0",
    "cpus: two",
    "cpus: .inf",
    "cpus: [1]",
  ])
    expect(fault(entry)).toThrow(`config.yaml:3: sandbox.limits.${entry.split(":")[0]}: takes`);
  for (const entry of ["memory: 1.5G", "cpus: 2.0", "cpus: 0.5"]) expect(fault(entry)).not.toThrow();
});
