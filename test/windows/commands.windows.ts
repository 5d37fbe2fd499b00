import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually, openSession } from "../support/agent.ts";
import { nodeScript } from "../support/backends.ts";
import { makeWorld, names, read } from "../support/world.ts";
import { IS_WINE, isRunning, openYoloSession } from "./support.ts";

// The shim passes its arguments on as those of npm do.
const SHIM = {
  "echo.js": "console.log(JSON.stringify(process.argv.slice(2)))",
  "my tools/echo.cmd": '@node "%~dp0..\\echo.js" %*\r\n',
};
const AWKWARD = ["a b", "a&b", '" & echo x > injected', "!PATH!", "a^b", "", "end\\", "é", "(a)|b"];
const WITH_PERCENT = ["%PATH%", "100%", "%1"];
const WAITS = "setInterval(() => {}, 1000)";
/** Starts a process that Node itself would not end, and writes its id to the file `a`. */
const STARTS_CHILD = `const child = child_process.spawn(process.execPath, ["-e", "${WAITS}"], { detached: true, stdio: "ignore" });
fs.writeFileSync(a + ".new", String(child.pid)); fs.renameSync(a + ".new", a); ${WAITS}`;

async function childOf(world, file) {
  await eventually(() => existsSync(world.path(file)));
  const pid = Number(read(world.path(file)));
  expect(isRunning(pid)).toBe(true);
  return pid;
}

test("each command waits for the person's answer", async () => {
  const world = makeWorld();
  const { agent, asking } = await openSession(world);
  expect(await agent.call("session_info")).toMatchObject({ backend: "none" });
  const command = nodeScript('fs.writeFileSync("made", "")');
  expect((await asking("n", "execute", { command })).result.error.code).toBe("denied_by_user");
  expect(names(world.project)).toEqual(["README.md"]);
  expect((await asking("y", "execute", { command })).result).toMatchObject({ exit_code: 0, changed: ["made"] });
});

test("a command has its streams, folder, variables and exit code", async () => {
  const world = makeWorld({ files: { "sub/a": "", "broken.exe": "not a program" } });
  const { agent } = await openYoloSession(world);
  const script = `console.log(fs.readFileSync(0, "utf8"), process.env.NAME, path.basename(process.cwd()));
console.error("é"); process.exitCode = 3`;
  expect(
    await agent.call("execute", { command: nodeScript(script), stdin: "in", env: { Name: "x" }, cwd: ".\\sub" }),
  ).toMatchObject({ exit_code: 3, stdout: "in x sub\n", stderr: "é\n" });
  expect((await agent.call("execute", { command: nodeScript("process.exit(0xc0000142)") })).exit_code).toBe(0xc0000142);

  const { job_id } = await agent.call("start_command", { command: nodeScript("process.stdin.pipe(process.stdout)") });
  expect(await agent.call("send_input", { job_id, text: "ping\n", until: "ping" })).toMatchObject({ stdout: "ping\n" });
  await agent.call("stop_job", { job_id });

  for (const program of ["no-such-program", ".\\broken.exe"])
    expect((await agent.call("execute", { command: [program] })).error.code, program).toBe("command_not_found");
  expect((await agent.call("start_command", { command: ["node"], tty: true })).error.message).toMatch(/tty.*Windows/);
});

test("a program and a .cmd get their arguments whole", async () => {
  const world = makeWorld({ files: SHIM });
  const { agent } = await openYoloSession(world);
  const echoed = async (command) => JSON.parse((await agent.call("execute", { command })).stdout);
  const all = [...AWKWARD, ...WITH_PERCENT];
  expect(await echoed(["node", "echo.js", ...all, "two\nlines"])).toEqual([...all, "two\nlines"]);
  // Wine's cmd.exe expands the text of %* a second time.
  const args = IS_WINE ? AWKWARD : all;
  expect(await echoed(["my tools/echo", ...args])).toEqual(args);
  expect(names(world.project)).toEqual(["echo.js", "my tools"]);
  expect((await agent.call("execute", { command: ["my tools/echo", "a\nb"] })).error.code).toBe("invalid_argument");
});

test("a program in the project does not stand in for one on PATH", async () => {
  const { agent } = await openYoloSession(makeWorld({ files: { "node.cmd": "@echo planted\r\n" } }));
  expect((await agent.call("execute", { command: nodeScript('console.log("real")') })).stdout).toBe("real\n");
});

// Wine's powershell.exe is a stub that does nothing.
test.skipIf(IS_WINE)("a script runs in PowerShell", async () => {
  const { agent } = await openYoloSession(makeWorld());
  expect(await agent.sh('Write-Output "a $(1 + 1)"; exit 4')).toMatchObject({ exit_code: 4, stdout: "a 2\r\n" });
});

test("a job's whole tree ends with the job, and with a session that is killed", async () => {
  const world = makeWorld();
  const { agent, screen } = await openYoloSession(world);
  const { job_id } = await agent.call("start_command", { command: nodeScript(STARTS_CHILD, "first") });
  await agent.call("start_command", { command: nodeScript(STARTS_CHILD, "second") });
  const [first, second] = [await childOf(world, "first"), await childOf(world, "second")];
  await agent.call("stop_job", { job_id });
  await eventually(() => !isRunning(first));
  expect(isRunning(second)).toBe(true);

  const timed = await agent.call("execute", { command: nodeScript(WAITS), timeout_seconds: 1 });
  expect(timed.status).toBe("timed_out");
  screen.child.kill();
  await eventually(() => !isRunning(second));
});
