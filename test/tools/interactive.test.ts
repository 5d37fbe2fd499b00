import { expect, test } from "vitest";
import { connectAgent, openSession } from "../support/agent.ts";
import { makeWorld } from "../support/world.ts";

async function startTerminal(agent, shell, prompt) {
  const { job_id } = await agent.call("start_command", { shell, tty: true });
  const first = await agent.call("poll_job", { job_id, until: prompt, wait_seconds: 20 });
  return {
    job_id,
    first,
    send: (text, input = { until: prompt }) => agent.call("send_input", { job_id, text, ...input }),
  };
}

test("a Python REPL answers, takes Ctrl-C, and ends on close", async () => {
  const { send } = await startTerminal(await connectAgent(makeWorld()), "python3 -q", ">>> ");
  expect((await send("6 * 7\n")).stdout).toBe("6 * 7\n42\n>>> ");
  await send("import time; print('go' + 'ing'); time.sleep(60)\n", { until: "going" });
  expect((await send("\x03")).stdout).toContain("KeyboardInterrupt");
  await send("pass\n");
  expect(await send("", { close: true, wait_seconds: 10 })).toMatchObject({ status: "exited", exit_code: 0 });
});

test("gdb stops at a breakpoint, and asks before it quits", async () => {
  const world = makeWorld({ files: { "a.c": "int main() {\n int x = 41;\n return x + 1;\n}\n" } });
  const { send } = await startTerminal(await connectAgent(world), "gcc -g a.c && gdb -q a.out", "(gdb) ");
  await send("break 3\n");
  await send("run\n");
  expect((await send("print x\n")).stdout).toContain("$1 = 41");
  await send("quit\n", { until: "(y or n)" });
  expect((await send("y\n", { wait_seconds: 10 })).exit_code).toBe(0);
});

test("a long-lived shell keeps its state, and each input's changes are a step", async () => {
  const agent = await connectAgent(makeWorld());
  const { send } = await startTerminal(agent, "PS1='ready> ' bash --norc", "ready> ");
  await send("A=kept\n");
  expect(await send("echo $A | tee note\n", {})).toMatchObject({
    changed: ["note"],
    stdout: "echo $A | tee note\nkept\nready> ",
  });
  // Another command must not get this terminal's descriptors.
  expect((await agent.sh("ls /proc/self/fd | tr '\\n' ' '")).stdout).toBe("0 1 2 3 ");
});

test("the agent gets what a person would see", async () => {
  const agent = await connectAgent(makeWorld());
  const outputOf = async (shell) => (await startTerminal(agent, shell, "never")).first.stdout;
  expect(await outputOf("for i in $(seq 1000); do printf '\\r\\033[32m%s%%\\033[0m' $i; done; echo; echo done")).toBe(
    "1000%\ndone\n",
  );
  expect(await outputOf("printf 'a\\nb\\n\\033[2A\\033[Kc\\n\\n'")).toBe("c\nb\n");
  expect(await outputOf("printf '%0450d\\n' 7")).toBe(`${"7".padStart(450, "0")}\n`);
  expect(await outputOf("seq 6500")).toBe(Array.from({ length: 6500 }, (_, index) => `${index + 1}\n`).join(""));
});

test("a job without a terminal takes input through a pipe, until it has ended", async () => {
  const agent = await connectAgent(makeWorld());
  const { job_id } = await agent.call("start_command", { shell: "read -r answer; echo got $answer; cat" });
  expect((await agent.call("send_input", { job_id, text: "y\n", until: "got" })).stdout).toBe("got y\n");
  expect(await agent.call("send_input", { job_id, text: "end", close: true, wait_seconds: 10 })).toMatchObject({
    exit_code: 0,
    stdout: "end",
  });
  expect((await agent.call("send_input", { job_id, text: "late" })).error).toMatchObject({
    code: "invalid_argument",
    message: expect.stringContaining("has ended"),
  });
});

test("a command outside the sandbox takes no input that the person has not seen", async () => {
  const { agent, asking } = await openSession(makeWorld());
  const { result } = await asking("y", "without_sandbox", { shell: "sleep 60", wait_seconds: 1 });
  expect((await agent.call("send_input", { job_id: result.job_id, text: "x" })).error.code).toBe("denied_by_policy");
});

test("with no sandbox a terminal is a request too, and its queries are answered though it takes no input", async () => {
  const { agent, asking } = await openSession(makeWorld(), ["-c", "sandbox.backend=none"]);
  const shell = String.raw`stty -echo; printf '\033[6n'; IFS='[' read -rd R _ position; echo "at $position"; sleep 60`;
  const { job_id } = (await asking("y", "start_command", { shell, tty: true })).result;
  expect((await agent.call("poll_job", { job_id, until: "at 1;1\n" })).stdout).toBe("at 1;1\n");
  expect((await agent.call("send_input", { job_id, text: "x" })).error.code).toBe("denied_by_policy");
});
