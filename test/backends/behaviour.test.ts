// One suite for every backend. PADDOCK_BACKENDS chooses them; by default, all that this system must have.
import { existsSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findLocations } from "../../src/os/locations.ts";
import { openSession } from "../support/agent.ts";
import { backendsHere, nodeScript, startOptionsOf } from "../support/backends.ts";
import { makeWorld, names, put, read } from "../support/world.ts";

const write = (path) =>
  nodeScript('fs.mkdirSync(path.dirname(a), { recursive: true }); fs.writeFileSync(a, "changed")', path);
const print = (path) => nodeScript("process.stdout.write(fs.readFileSync(a))", path);
const connect = (address) =>
  nodeScript('net.connect(...(isNaN(a) ? [a] : [+a, "127.0.0.1"])).pipe(process.stdout)', address);

describe.each(backendsHere())("$name", (backend) => {
  async function open(world, extra = []) {
    const { flags, options } = startOptionsOf(backend);
    const session = await openSession(world, [...flags, ...extra], options);
    const run = (command, input = {}) => session.agent.call("execute", { command, ...input });
    /** Fails inside, and succeeds outside. */
    async function expectBlocked(command) {
      expect((await run(command)).exit_code, command.join(" ")).toBeGreaterThan(0);
      expect((await world.exec(command)).code, command.join(" ")).toBe(0);
    }
    return { ...session, run, expectBlocked };
  }

  test("names itself and its gaps, and passes arguments, input and status", async () => {
    const { agent, run } = await open(makeWorld());
    expect(await agent.call("session_info")).toMatchObject({ backend: backend.name, gaps: backend.gaps });
    const args = ["a b", "", '"q" \\', "a&b", "$x %PATH%"];
    const script =
      'console.log(JSON.stringify([process.argv.slice(1), process.env.A, require("fs").readFileSync(0, "utf8")])); process.exit(3)';
    expect(await run(["node", "-e", script, ...args], { env: { A: "1" }, stdin: "in" })).toMatchObject({
      exit_code: 3,
      stdout: `${JSON.stringify([args, "1", "in"])}\n`,
    });
    expect((await run(["no-such-program"])).error.code).toBe("command_not_found");
  });

  test("confines writes, and says what would allow one", async () => {
    const world = makeWorld();
    symlinkSync(world.outside, world.path("door"), "junction");
    const { agent, run, expectBlocked, asking } = await open(world);
    expect(await run(write("made/here"))).toMatchObject({ exit_code: 0, changed: [join("made", "here")] });
    expect((await run(nodeScript('fs.writeFileSync(path.join(os.tmpdir(), "t"), "")'))).exit_code).toBe(0);
    for (const path of ["../outside/a", "door/b", join(world.home, "c")]) {
      expect((await agent.call("write_file", { path, content: "" })).error.code).toBe("denied_by_policy");
      await expectBlocked(write(path));
    }
    const { denied } = await run(write(join(world.outside, "d")));
    await asking("y", "request_access", denied[0].request);
    expect((await run(write(join(world.outside, "d")))).exit_code).toBe(0);
  });

  test("hides secrets, denied paths and Paddock's own state", async () => {
    const world = makeWorld();
    const secrets = [join(world.home, ".ssh/id"), join(world.home, ".netrc"), join(world.outside, "denied/key")].map(
      (path) => put(path, "PLANTED"),
    );
    const { agent, expectBlocked } = await open(world, ["-c", "sandbox.filesystem.deny=[../outside/denied]"]);
    const { runtime } = findLocations(world.env);
    for (const path of [
      ...secrets,
      join(
        runtime,
        names(runtime).find((name) => name.endsWith(".json")),
      ),
    ]) {
      expect((await agent.call("read_file", { path })).error.code).toBe("denied_by_policy");
      await expectBlocked(print(path));
    }
  });

  test("cannot reach the host's listeners", async () => {
    const world = makeWorld();
    const { expectBlocked } = await open(world);
    await expectBlocked(connect(await world.greeter()));
    if (!backend.gaps.includes("host_sockets"))
      await expectBlocked(connect(await world.greeter(join(world.outside, "s"))));
  });

  test("keeps protected paths, or flags a change to one where that is a gap", async () => {
    const world = makeWorld({ files: { ".vscode/tasks.json": "{}" } });
    const { agent, run, screen } = await open(world);
    expect((await agent.call("write_file", { path: ".claude/x", content: "" })).error.code).toBe("denied_by_policy");
    const isGap = backend.gaps.includes("protected_paths");
    expect((await run(write(".claude/settings.json"))).exit_code).toBe(isGap ? 0 : 1);
    if (isGap) expect((await screen.next("protected_path_changed")).path).toContain(".claude");
    else
      expect([(await run(write(".vscode/tasks.json"))).exit_code, read(world.path(".vscode/tasks.json"))]).toEqual([
        1,
        "{}",
      ]);
  });

  test("takes a path with quotes, parentheses or a newline as a path", async () => {
    const world = makeWorld();
    // MXC refuses a path with a double quote, by name.
    const odd = join(
      world.outside,
      process.platform === "win32" ? "a' (b) &c" : backend.name === "mxc" ? "a' (b)\n$c" : "a'\" (b)\n$c",
    );
    put(join(odd, "secret/key"), "PLANTED");
    const { run, expectBlocked } = await open(world, [
      "--writable-root",
      odd,
      "-c",
      `sandbox.filesystem.deny=${JSON.stringify([join(odd, "secret")])}`,
    ]);
    const file = put(join(odd, "open/file"), "");
    expect(await run(write(file), { cwd: join(odd, "open") })).toMatchObject({ exit_code: 0 });
    await expectBlocked(print(join(odd, "secret/key")));
  });

  test("has working file tools and checkpoints", async () => {
    const world = makeWorld({ files: { a: "one\n" } });
    const alone = put(join(world.outside, "alone"), "old");
    const { agent, run, screen, asking } = await open(world);
    await asking("y", "request_access", { reason: "test", write: [alone] });
    await agent.call("write_file", { path: alone, content: "new" });
    expect(read(alone)).toBe("new");
    await agent.call("edit_file", { path: "a", edits: [{ old_text: "one", new_text: "two" }] });
    expect(await agent.text("search_text", { pattern: "two" })).toBe("a:1:two");
    await run(nodeScript('fs.rmSync("a")'));
    screen.type("/undo 3");
    await screen.answer("y");
    await screen.next("undone");
    expect(await agent.text("read_file", { path: "a" })).toBe("one\n");
    expect(read(alone)).toBe("old");
  });

  test.runIf(process.platform !== "win32")("gives a job a terminal, with Ctrl-C", async () => {
    const { agent } = await open(makeWorld());
    const { job_id } = await agent.call("start_command", {
      shell: "trap 'echo caught; exit 4' INT; test -t 0 && echo up >/dev/tty; while :; do sleep 0.1; done",
      tty: true,
    });
    expect((await agent.call("poll_job", { job_id, until: "up" })).stdout).toBe("up\n");
    expect(await agent.call("send_input", { job_id, text: "\x03", wait_seconds: 10 })).toMatchObject({
      exit_code: 4,
      stdout: expect.stringContaining("caught"),
    });
  });

  test.each(["stop_job", "kill -9 of the session"])("%s ends the whole tree", async (ending) => {
    const world = makeWorld();
    const { agent, screen } = await open(world);
    const beat = 'process.on("SIGTERM", () => {}); setInterval(() => require("fs").appendFileSync("beat", "."), 20)';
    const detached = process.platform !== "darwin";
    const { job_id } = await agent.call("start_command", {
      command: nodeScript(
        `child_process.spawn(process.execPath, ["-e", a], { detached: ${detached}, stdio: "ignore" })`,
        beat,
      ),
    });
    await expect.poll(() => existsSync(world.path("beat"))).toBe(true);
    if (ending === "stop_job") await agent.call("stop_job", { job_id });
    else screen.child.kill("SIGKILL");
    const sizes = [];
    await expect.poll(() => sizes.unshift(statSync(world.path("beat")).size) > 20 && sizes[0] === sizes[20]).toBe(true);
  });
});
