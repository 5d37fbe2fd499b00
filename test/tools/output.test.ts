import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Job } from "../../src/session/jobs/job.ts";
import { readStreams } from "../../src/tools/commands/output.ts";
import { outputHas } from "../../src/tools/commands/until.ts";
import { connectAgent, openSession } from "../support/agent.ts";
import { makeWorld, put, SEEDED } from "../support/world.ts";

const CODES = ["\x1b[0m", "\x1b[m", "\x1b[1;31m", "\x1b[38;2;10;20;30m", "\x1b[4:3m", "\x1b[K", "\x1b(B"];
const TEXTS = ["a", "31m", "é", "🐎", "\n", '"', "\x1b[2J", "0123456789".repeat(4)];
const pieces = fc.array(fc.constantFrom(...CODES, ...TEXTS), { maxLength: 300, size: "max" });
const plainOf = (parts) => parts.filter((part) => !CODES.includes(part)).join("");
const newJob = () => new Job("job-1", { label: "" }, () => "/nonexistent");

test("output that comes in any chunks is read without its colours, and until finds what is read", () => {
  const property = fc.property(pieces, fc.integer({ min: 1, max: 90 }), (parts, chunk) => {
    const job = newJob();
    const bytes = Buffer.from([...parts, "end"].join(""));
    const wanted = `${plainOf(parts.slice(-5).filter((part) => part !== "\x1b[2J"))}end`;
    const hasMatched = outputHas(job, wanted, undefined, {});
    let [text, cursor] = ["", 0];
    for (let at = 0; at < bytes.length; at += chunk) {
      job.append("stdout", bytes.subarray(at, at + chunk));
      const { stdout } = readStreams(job, { stdout: cursor, stderr: 0 }, {}, 48_000);
      [text, cursor] = [text + stdout.text, stdout.end];
      expect(hasMatched()).toBe(text.includes(wanted));
    }
    expect(text).toBe(`${plainOf(parts)}end`);
  });
  fc.assert(property, { ...SEEDED, numRuns: 60 });
});

test("under any cap, a result keeps within it, and its offsets lead through all of the text", () => {
  const property = fc.property(pieces, fc.integer({ min: 20, max: 900 }), fc.boolean(), (parts, cap, raw) => {
    const job = newJob();
    job.append("stdout", Buffer.from(parts.join("")));
    job.enter({ kind: "exited", exitCode: 0 });
    const whole = raw ? parts.join("") : plainOf(parts);
    let text = "";
    for (let offset = 0; offset !== undefined;) {
      const options = { stdout_offset: offset, max_output_bytes: cap, raw };
      const { stdout } = readStreams(job, job.cursor, options, 48_000);
      const [head, tail = ""] = stdout.text.split(/\[…\]|\n\[\d+ bytes left out.*\]\n/);
      expect(Buffer.byteLength(stdout.text)).toBeLessThanOrEqual(cap);
      expect(whole.endsWith(tail)).toBe(true);
      expect(stdout.omitted?.offset ?? Infinity).toBeGreaterThan(offset);
      text += head;
      offset = stdout.omitted?.offset;
    }
    expect(text).toBe(whole);
  });
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});

test("a result has no colours, keeps to its cap, says whether until matched, and points at apply_patch", async () => {
  const world = makeWorld({ files: { words: "one two\n" } });
  const agent = await connectAgent(world);
  const grep = await agent.sh("grep --color=always two words");
  expect(grep).toMatchObject({ stdout: "one two\n", note: expect.stringContaining("raw") });
  const again = await agent.call("poll_job", { job_id: grep.job_id, stdout_offset: 0, raw: true });
  expect([again.stdout, again.note]).toEqual([
    (await world.host(`grep --color=always two ${world.path("words")}`)).stdout,
    undefined,
  ]);
  // With its codes this is four times the size of a result.
  const long = await agent.sh(String.raw`printf '\033[38;5;100m%s\033[0m' $(yes x | head -n 13000)`);
  expect(long.stdout).toBe("x".repeat(13_000));

  expect((await agent.sh("seq 3", { max_output_bytes: 6 })).stdout).toBe("1\n2\n3\n");
  const cut = await agent.sh("seq 9000; seq 9000 >&2", { max_output_bytes: 1000 });
  expect(cut.stdout.length + cut.stderr.length).toBeLessThanOrEqual(1000);
  for (const text of [cut.stdout, cut.stderr]) expect(text).toMatch(/^1\n2\n.*bytes left out.*8999\n9000\n$/s);

  const server = await agent.sh(String.raw`printf 'on \033[1m80\033[0m\n'; sleep 60`, { until: "on 80" });
  expect(server).toMatchObject({ status: "running", matched: true, stdout: "on 80\n" });
  const poll = (input) => agent.call("poll_job", { job_id: server.job_id, wait_seconds: 0, ...input });
  expect((await poll({ until: "on 80" })).matched).toBe(false);
  expect((await poll({ until: "1m", stdout_offset: 0 })).matched).toBe(false);
  expect((await poll({ until: "\x1b[1m80", stdout_offset: 0 })).matched).toBe(true);
  expect(await poll({})).not.toHaveProperty("matched");
  expect(await agent.sh("echo failed", { until: "ready" })).toMatchObject({ status: "exited", matched: false });
  expect((await agent.call("poll_job", { job_id: grep.job_id, until: "two", stdout_offset: 0 })).matched).toBe(true);

  const patch = "*** Begin Patch\n*** Add File: b\n+b\n*** End Patch";
  expect((await agent.call("execute", { command: ["apply_patch", patch] })).error.hint).toContain("is a tool here");
  expect((await agent.sh(`cd . && apply_patch <<'EOF'\n${patch}\nEOF\necho done`)).hint).toContain("is a tool here");
  put(world.path("bin/apply_patch"), "#!/bin/sh\necho own\n", 0o755);
  const own = await agent.sh("PATH=$PWD/bin:$PATH; apply_patch x");
  expect([own.stdout, own.hint]).toEqual(["own\n", undefined]);
});

test("two clients each get all of a job's output, changes and denials, and the timeline says who acts", async () => {
  const world = makeWorld();
  const { agent: first, screen } = await openSession(world);
  const second = await connectAgent(world, ["--session", screen.id], { name: "other" });
  const blocked = join(world.outside, "b");
  const script = `touch a; echo one; read; touch c; echo two; touch ${blocked}`;
  const { job_id } = await first.call("start_command", { shell: script });
  expect(await first.call("poll_job", { job_id, until: "one" })).toMatchObject({ stdout: "one\n", changed: ["a"] });

  const denied = [expect.objectContaining({ target: expect.stringContaining(world.outside) })];
  const whole = await second.call("send_input", { job_id, text: "\n", wait_seconds: 20 });
  expect(whole).toMatchObject({ stdout: "one\ntwo\n", changed: ["a", "c"], denied });
  expect(await first.call("poll_job", { job_id })).toMatchObject({ stdout: "two\n", changed: ["c"], denied });
  for (const agent of [first, second]) {
    const rest = await agent.call("poll_job", { job_id });
    expect(rest).toEqual({ status: "exited", exit_code: 1, job_id, changed: [], stdout: "", stderr: "" });
  }

  await first.call("write_file", { path: "d", content: "" });
  await first.text("read_file", { path: "d" });
  await second.sh("true");
  await screen.next("command_started", ({ label }) => label === "true");
  const told = ["command_started", "input_sent", "file_written", "file_read"];
  const story = screen.events.flatMap(({ type, text }) =>
    told.includes(type) ? [type] : (/from the client "(\w+)"/.exec(text)?.[1] ?? []),
  );
  expect(story.join(" ")).toBe(
    "test command_started other input_sent test file_written file_read other command_started",
  );
});
