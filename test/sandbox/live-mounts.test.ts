// On bubblewrap, what changes in the policy or on the host reaches the jobs that are already running.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openSession } from "../support/agent.ts";
import { ownHost } from "../support/namespaces.ts";
import { dial, makeWorld, names, put, read } from "../support/world.ts";

/** Starts one shell, and returns the function that runs a script in it. */
async function runningShell(agent) {
  const { job_id } = await agent.call("start_command", { command: ["sh"] });
  return async (script) => {
    const text = `(${script}) </dev/null 2>/dev/null; echo "status $?."\n`;
    let { stdout } = await agent.call("send_input", { job_id, text, wait_seconds: 0 });
    while (!/status \d+\.\n/.test(stdout)) {
      const polled = await agent.call("poll_job", { job_id, wait_seconds: 0.02 });
      expect(polled.status).toBe("running");
      stdout += polled.stdout;
    }
    const [, output, status] = /^(.*)status (\d+)\.\n$/s.exec(stdout);
    return { output, works: status === "0" };
  };
}

test("each kind of path grant reaches a job that is already running, and gives no more than it names", async () => {
  const world = makeWorld();
  world.commitAll();
  const file = put(join(world.outside, "file"), "");
  const hosts = put(join(world.home, ".ssh/known_hosts"), "known");
  const key = put(join(world.home, ".ssh/id"), "PLANTED");
  const socket = await world.greeter(join(world.outside, "socket"));
  const otherSocket = await world.greeter(join(world.outside, "other"));
  const inTmp = makeWorld({ under: "/tmp" });
  const device = ["/dev/fuse", "/dev/kmsg", "/dev/net/tun", "/dev/loop-control", "/dev/mqueue"].find(existsSync);
  const { agent, asking } = await openSession(world);
  const inJob = await runningShell(agent);

  for (const [request, opened, closed] of [
    [{ write: [file] }, `echo x >> ${file}`, `touch ${world.outside}/beside`],
    [{ read: [hosts] }, `grep known ${hosts}`, `cat ${key} || echo x >> ${hosts}`],
    [{ write: [".git"] }, "git commit -q --allow-empty -m inside", "mv .git/hooks .git/h && mv .git/h .git/hooks"],
    [{ sockets: [socket] }, `${dial(socket)} | grep hello`, dial(otherSocket)],
    [{ write: [inTmp.outside] }, `touch ${inTmp.outside}/made`, `cat ${inTmp.path("README.md")}`],
    [{ devices: [device] }, `grep ${device} /proc/self/mountinfo | grep -v nodev`, "touch /dev/made"],
  ]) {
    expect((await inJob(opened)).works, opened).toBe(false);
    expect((await asking("y", "request_access", { reason: "test", ...request })).result.status).toBe("granted");
    expect.soft((await inJob(opened)).works, opened).toBe(true);
    expect.soft((await inJob(closed)).works, closed).toBe(false);
    // The machine's own /dev is left alone.
    if (!request.devices) expect((await world.host(closed)).code, closed).toBe(0);
  }
  expect([read(file), world.git("log", "-1", "--format=%s")]).toEqual(["x\n", "inside\n"]);
  expect(names(inTmp.outside)).toContain("made");
});

test("a granted folder is never there without its protections, and a revoke ends the job", async () => {
  const world = makeWorld();
  const other = makeWorld({ files: { ".envrc": "", "deep/er/.vscode/tasks.json": "" } });
  other.commitAll();
  const guarded = [".envrc", "deep/er/.vscode/tasks.json", ".git/hooks/pre-commit", ".claude/settings.json"];
  const script = `const [top, ...guarded] = process.argv.slice(1);
    const write = (name) => {
      try {
        fs.mkdirSync(path.dirname(path.join(top, name)), { recursive: true });
        fs.appendFileSync(path.join(top, name), "x");
        return true;
      } catch { return false; }
    };
    const written = new Set();
    console.log("trying");
    for (let rounds = 0; rounds < 20; rounds += write("free")) guarded.filter(write).forEach((name) => written.add(name));
    console.log("wrote", JSON.stringify([...written]), "end");
    if (written.size === 0) setInterval(() => {}, 1000);`;
  const command = ["node", "-e", script, other.project, ...guarded];
  const { agent, asking, screen } = await openSession(world);
  const { job_id } = await agent.call("start_command", { command });
  await agent.call("poll_job", { job_id, until: "trying" });
  await asking("y", "request_access", { reason: "test", write: [other.project] });
  expect((await agent.call("poll_job", { job_id, until: "end" })).stdout).toBe("wrote [] end\n");
  expect(read(other.path("free"))).toBe("x".repeat(20));

  screen.type(`/permission revoke ${other.project}`);
  expect(await agent.call("poll_job", { job_id, wait_seconds: 10 })).toMatchObject({
    status: "stopped",
    note: expect.stringContaining("revoked"),
  });
  expect((await agent.sh(`touch ${other.path("free")}`)).exit_code).toBe(1);
  expect((await world.exec(command)).stdout).toContain(JSON.stringify(guarded));
});

test("a drive that the host mounts later is read-only", async () => {
  const world = makeWorld();
  const [first, second] = ["first", "second"].map((name) => join(world.outside, name));
  for (const drive of [first, second]) mkdirSync(drive);
  const { under, asRoot } = await ownHost(world);
  const plugIn = (drive) => asRoot(`mount -t tmpfs drive ${drive}; echo data > ${drive}/file`);
  const { agent } = await openSession(world, [], { under });
  await agent.sh("true");

  // The second time, the kernel gives the mount the same number.
  for (const before of ["true", `umount ${first}`]) {
    await asRoot(before);
    await plugIn(first);
    expect(await agent.sh(`cat ${first}/file; touch ${first}/made`)).toMatchObject({ stdout: "data\n", exit_code: 1 });
  }
  const inJob = await runningShell(agent);
  expect((await inJob(`touch ${first}/made`)).works).toBe(false);
  expect((await agent.call("write_file", { path: `${first}/made`, content: "" })).error.code).toBe("denied_by_policy");

  // No command starts in between.
  await plugIn(second);
  await expect
    .poll(() => inJob(`cat ${second}/file; touch ${second}/made`))
    .toEqual({ output: "data\n", works: false });
  expect((await world.exec([...under, "touch", `${first}/made`, `${second}/made`])).code).toBe(0);
});
