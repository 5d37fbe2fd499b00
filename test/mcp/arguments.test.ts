import Ajv from "ajv";
import { expect, test } from "vitest";
import { parseArguments } from "../../src/protocol/arguments.ts";
import { ALIASES } from "../../src/protocol/arguments/aliases.ts";
import { RESHAPINGS } from "../../src/protocol/arguments/reshape.ts";
import { schemaOf } from "../../src/protocol/tool-schema.ts";
import { openSession } from "../support/agent.ts";
import { connectOverHttp, startServe } from "../support/serve.ts";
import { makeWorld, read } from "../support/world.ts";

const edit = (fields = {}) => ({ path: "a", edits: [{ old_text: "x", new_text: "y", ...fields }] });

function refusalOf(tool, sent) {
  try {
    return parseArguments(tool, sent);
  } catch ({ code, message, hint }) {
    return `${code}: ${message} ${hint}`;
  }
}

test.each([
  ["session_info", { wait_for_previous: true, explanation: "To look." }, {}],
  ["read_file", { file_path: "a", start_line: "3", end_line: 5 }, { path: "a", offset: 3, limit: 3 }],
  ["read_file", { filePath: "a", path: "a", head: 2, end_line: null }, { path: "a", limit: 2 }],
  [
    "read_file",
    { target_file: "a", should_read_entire_file: false, start_line_one_indexed: 2, end_line_one_indexed_inclusive: 2 },
    { path: "a", offset: 2, limit: 1 },
  ],
  ["write_file", { file_path: "a", contents: "" }, { path: "a", content: "" }],
  ["edit_file", { file_path: "a", old_string: "x", new_string: "" }, edit({ new_text: "" })],
  ["edit_file", { filePath: "a", oldString: "x", newString: "y", replaceAll: "true" }, edit({ replace_all: true })],
  ["edit_file", { path: "a", old_text: "x", new_text: "null", edits: [] }, edit({ new_text: "null" })],
  ["edit_file", { path: "a", edits: '[{"oldText": "x", "newText": ""}]', dryRun: false }, edit({ new_text: "" })],
  ["edit_file", { path: "a", edits: { old_string: "x", new_string: "y" }, replace_all: false }, edit()],
  [
    "edit_file",
    { file_path: "a", instruction: "Mend it.", old_string: "x", new_string: "y", expected_replacements: 1 },
    edit({ replace_all: false }),
  ],
  ["apply_patch", { input: "p" }, { patch: "p" }],
  ["list_files", { pattern: "*.ts", dir_path: "src" }, { glob: "*.ts", path: "src" }],
  ["search_text", { pattern: "x", "-i": true, "-n": true, "-C": 2 }, { pattern: "x", ignore_case: true, context: 2 }],
  [
    "search_text",
    { query: "x", case_sensitive: false, include: "*.c", head_limit: 0 },
    { pattern: "x", ignore_case: true, glob: "*.c" },
  ],
  [
    "execute",
    { cmd: "ls", shell: "/bin/bash", workdir: "src", yield_time_ms: 250, tty: false, justification: "To look." },
    { shell: "ls", cwd: "src", wait_seconds: 0.25 },
  ],
  ["execute", { cmd: ["ls"], command: [], timeout_ms: "1500" }, { command: ["ls"], timeout_seconds: 1.5 }],
  ["execute", { command: "ls", run_in_background: true, description: "Lists." }, { shell: "ls", wait_seconds: 0 }],
  ["execute", { shell: "ls", env: { description: "", cmd: "x" } }, { shell: "ls", env: { description: "", cmd: "x" } }],
  ["without_sandbox", { cmd: "ls", reason: "Mine.", description: "Other." }, { shell: "ls", reason: "Mine." }],
  ["request_access", { justification: "To commit.", write: [".git"] }, { reason: "To commit.", write: [".git"] }],
  ["browser_act", { action: "dialog", text: "", ref: "" }, { action: "dialog", text: "" }],
  ["browser_act", { action: "wait", text: "" }, { action: "wait" }],
  ["send_input", { shell_id: "job-1", chars: "" }, { job_id: "job-1", text: "" }],
])("%s understands %j", (tool, sent, meant) => {
  expect(parseArguments(tool, sent)).toEqual(meant);
});

test.each([
  ["read_file", { path: "a", file_path: "b" }, "path and file_path disagree"],
  ["read_file", { path: "a", limit: 2, end_line: 5 }, "and end_line disagree"],
  ["read_file", { path: "a", start_line: 5, end_line: 4 }, "end_line: it lies before"],
  ["read_file", { path: "a", should_read_entire_file: true, end_line: 4 }, "disagree"],
  ["read_file", { path: "a", view_range: [1, 2] }, "view_range: no such argument. offset is the first line"],
  ["execute", { command: "ls", args: ["-l"] }, "args: no such argument. command holds the program"],
  ["search_text", { pattern: "x", type: "py" }, "type: no such argument. glob picks"],
  ["search_text", { pattern: "x", mode: "a" }, "mode: no such argument. search_text takes {pattern"],
  ["search_text", { pattern: "x", ignoreCase: true }, "the nearest is ignore_case"],
  ["read_file", { paht: "a" }, "the nearest is path"],
  ["read_file", { path: "a", tail: 5 }, "execute can run tail"],
  ["read_file", { file_pth: "a" }, "read_file takes {path, offset?, limit?"],
  ["read_file", JSON.parse('{"path": "a", "constructor": 1}'), "constructor: no such argument"],
  ["write_file", { path: "a", content: "x", append: true }, "append: no such argument"],
  ["write_file", { path: "a", content: "", contents: "x" }, "content and contents disagree"],
  ["edit_file", { ...edit(), dryRun: true }, "There is no preview"],
  ["edit_file", { ...edit(), old_string: "z", new_string: "w" }, "Put every edit within edits"],
  ["edit_file", { ...edit(), replace_all: true }, "Put every edit within edits"],
  ["edit_file", { ...edit({ replace_all: true }), replace_all: false }, "disagree"],
  ["edit_file", edit({ newText: "" }), "new_text and newText disagree"],
  ["edit_file", edit({ expected_replacements: 2 }), "Matches are not counted"],
  ["edit_file", edit({ replace_al: true }), "edits.0.replace_al: no such argument (the nearest is replace_all)"],
  ["edit_file", { path: "a", old_string: "x" }, "new_text: expected string, but it is missing"],
  ["edit_file", { path: "a", old_string: "x", new_string: null }, "new_text: expected string"],
  ["edit_file", { path: "a", old_strng: "x" }, "takes {path, edits: [{old_text, new_text, replace_all?}]"],
  ["search_text", { pattern: "x", "-i": true, case_sensitive: true }, "-i and case_sensitive disagree"],
  ["search_text", { pattern: "x", output_mode: "count" }, "grep -c"],
  ["search_text", { pattern: "x", fixed_strings: true }, "regular expression"],
  ["execute", { shell: "ls", timeout: 5000 }, "not guessed"],
  ["execute", { shell: "ls", timeout_second: 5 }, "the nearest is timeout_seconds"],
  ["execute", { shell: "ls", timeout_ms: 5, timeout_seconds: 5 }, "disagree"],
  ["execute", { shell: "ls", timeout_ms: true }, "timeout_ms: expected number"],
  ["execute", { cmd: "ls", shell: "zsh" }, "command and shell disagree"],
  ["execute", { cmd: "ls", sandbox_permissions: "require_escalated" }, "request_access asks"],
  ["execute", { cmd: "ls", dangerouslyDisableSandbox: true }, "without_sandbox"],
  ["execute", { cmd: "ls", tty: true }, "start_command"],
  ["without_sandbox", { command: "ls", cmd: "rm a" }, "command and cmd disagree"],
])("%s refuses %j", (tool, sent, said) => {
  expect(refusalOf(tool, sent)).toMatch(/^invalid_argument: /);
  expect(refusalOf(tool, sent)).toContain(said);
});

test("every alias leads to an argument that its tool has", () => {
  const targetsOf = (alias) =>
    typeof alias === "string"
      ? [alias]
      : [alias.secondsOf ?? alias.otherwise ?? [], Object.values(alias.values ?? {}).map(Object.keys)].flat(2);
  const astray = Object.entries(ALIASES).flatMap(([tool, aliases]) => {
    const known = { ...schemaOf(tool).properties, ...RESHAPINGS[tool]?.takes.properties };
    const targets = Object.values(aliases).flatMap(targetsOf);
    return targets.filter((name) => !(name in known)).map((name) => `${tool}.${name}`);
  });
  expect(astray).toEqual([]);
});

test("aliases hold over stdio and HTTP, the person sees what runs, and a .env stays off the timeline", async () => {
  const world = makeWorld({ files: { "sub/a": "one\ntwo\nthree\n", ".env": "TOKEN=made-up-value\n" } });
  const { agent, screen, asking } = await openSession(world);
  const { url } = await startServe(world, ["--session", screen.id], { env: { PADDOCK_AUTH_MODE: "none" } });
  const remote = await connectOverHttp(world, url);

  await agent.call("edit_file", { file_path: "sub/a", old_string: "one", new_string: "1", wait_for_previous: true });
  const session_id = screen.id;
  await remote.call("edit_file", { session_id, path: "sub/a", edits: [{ oldText: "three\n", newText: "" }] });
  expect(read(world.path("sub/a"))).toBe("1\ntwo\n");
  expect(await remote.text("read_file", { session_id, file_path: "sub/a", should_read_entire_file: true })).toBe(
    "1\ntwo\n",
  );
  expect((await remote.call("create_download", { session_id, file_path: "sub/a", description: "A copy." })).bytes).toBe(
    6,
  );
  const { content } = await agent.raw("search_text", { pattern: "two", path: "sub", "-A": 1 });
  expect(content.map(({ text }) => text)).toEqual([
    expect.stringMatching(/1.*\n.*two/),
    expect.stringMatching(/sides/),
  ]);

  const { tools } = await remote.client.listTools();
  const { inputSchema } = tools.find(({ name }) => name === "edit_file");
  expect(
    new Ajv().validate(inputSchema, { ...edit({ description: "Why." }), session_id, wait_for_previous: true }),
  ).toBe(true);

  const outside = { cmd: "pwd", workdir: "sub", timeout_ms: 9000, justification: "To see where." };
  const { result, request } = await asking("y", "without_sandbox", outside);
  expect(result.stdout).toBe(`${world.path("sub")}\n`);
  expect(Object.fromEntries(request.details.map(({ label, value }) => [label, value]))).toMatchObject({
    script: "pwd",
    folder: world.path("sub"),
    timeout: "9 s",
    reason: "To see where.",
  });

  const patch = "*** Begin Patch\n*** Update File: .env\n@@\n-TOKEN=made-up-valeu\n+TOKEN=x\n*** End Patch";
  for (const [tool, input] of [
    ["edit_file", { file_path: ".env", old_string: "TOKEN=made-up-valeu", new_string: "" }],
    ["apply_patch", { input: patch }],
  ]) {
    expect(await agent.text(tool, input)).toContain("made-up");
    expect(JSON.stringify(await screen.next("call_failed"))).not.toContain("made-up");
  }
});
