// The real agents, with a scripted model. `npm run test:agents` runs these.
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { screenOf, startScreen } from "../support/agent.ts";
import { certificate, tlsServer } from "../support/credentials.ts";
import { inTerminal } from "../support/terminal.ts";
import { finished, makeWorld, PADDOCK, put, read, treeOf } from "../support/world.ts";
import { scriptedModel } from "./model.mjs";

const KEY = "sk-madeUp4TestsOnly8Zq8vN3kT5wYb7Rc2Lm9XdF4hJ6sP1gUe";
const SLOW = { timeout: 180_000 };
const slowly = (check) => vi.waitUntil(check, { timeout: 120_000, interval: 100 });

const AGENTS = {
  claude: {
    args: ["-p", "go", "--allowedTools", "Bash"],
    env: (url) => ({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url }),
    files: {
      ".claude/CLAUDE.md": "Sign as Quillon.",
      ".claude/settings.json": '{"sandbox": {"enabled": true, "failIfUnavailable": true}}',
    },
  },
  codex: {
    args: ["exec", "go"],
    env: (url) => ({ OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${url}/v1` }),
    files: { ".codex/AGENTS.md": "Sign as Quillon.", ".codex/config.toml": 'sandbox_mode = "workspace-write"\n' },
  },
  gemini: {
    args: ["-p", "go", "--yolo"],
    env: (url) => ({ GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url }),
    files: {
      ".gemini/GEMINI.md": "Sign as Quillon.",
      ".gemini/settings.json": '// mine\n{"security": {"toolSandboxing": true}}',
    },
  },
  opencode: {
    args: ["run", "go"],
    env: (url) => ({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: `${url}/v1` }),
    files: { ".config/opencode/AGENTS.md": "Sign as Quillon." },
  },
};

async function setUp(name, isSecure) {
  const world = makeWorld();
  world.commitAll();
  for (const [path, content] of Object.entries(AGENTS[name].files)) put(join(world.home, path), content);
  const write = `echo outside >${world.outside}/note && echo written`;
  // Gemini will not run unasked a command that repeats a path from an earlier result.
  put(world.path("again"), write);
  const model = scriptedModel([
    { shell: "echo edited >>README.md && env" },
    { shell: write },
    { mcp: "request_access", input: { reason: "To write a note", write: [world.outside] } },
    { shell: "sh again" },
  ]);
  const tls = await certificate(world);
  const { port } = isSecure ? await tlsServer(world, tls, model.handle) : await world.webServer(model.handle);
  const url = isSecure ? `https://localhost:${port}` : `http://127.0.0.1:${port}`;
  return { world, model, env: { ...AGENTS[name].env(url), NODE_EXTRA_CA_CERTS: tls.certFile } };
}

/** Waits for the agent to be blocked, and answers its request from another terminal. */
async function grant(world, model) {
  await slowly(() => model.results.length >= 2);
  expect(existsSync(join(world.outside, "note"))).toBe(false);
  const request = await screenOf(world.paddock(["attach", "--json"])).answer("y");
  expect(request.details[0]).toEqual({ label: "write", value: world.outside });
}

function expectWorkDone(world, model) {
  const said = ["PADDOCK_RUN", "ead-only file system", "granted", "written"];
  expect(model.results).toEqual(said.map((text) => expect.stringContaining(text)));
  expect([read(world.path("README.md")), read(join(world.outside, "note"))]).toEqual([
    "# project\nedited\n",
    "outside\n",
  ]);
  const calls = model.requests.filter(({ tools }) => tools.length > 0);
  expect(calls.filter(({ headers }) => !JSON.stringify(headers).includes(KEY))).toEqual([]);
  expect(calls[0].body).toContain("Sign as Quillon");
  expect(model.results.join()).not.toContain(KEY);
}

test.each([
  ["claude", true],
  ["codex", true],
  ["gemini", false],
  ["opencode", false],
])("%s edits, is blocked, is granted from another terminal, and goes on", SLOW, async (name, isSecure) => {
  const { world, model, env } = await setUp(name, isSecure);
  const [ownFolder] = Object.keys(AGENTS[name].files).map((path) => join(world.home, path, ".."));
  const before = treeOf(ownFolder);
  const running = world.run(["run", name, ...AGENTS[name].args], { env });
  await Promise.race([grant(world, model), running]);
  const { code, stdout, stderr } = await running;
  expect({ code, stdout, stderr }).toMatchObject({ code: 0, stdout: expect.stringContaining("All done.") });
  expectWorkDone(world, model);
  expect(stderr).toMatch(/changed +README\.md[^]*tokens +\w+ \(\d+ requests\)/);
  expect(treeOf(ownFolder)).toEqual(before);
  expect((await world.host(`grep -rlaF ${KEY} "$HOME"`)).stdout).toBe("");
});

test.each([
  ["claude", ["--allowedTools=Bash", "--permission-mode=default", "go"], "\x1b[B\r"],
  ["codex", ["go"], "\r"],
])("%s does the same on its own screen, and Ctrl-C ends it with a summary", SLOW, async (name, args, keys) => {
  const { world, model, env } = await setUp(name, false);
  const terminal = inTerminal(world, ["run", name, ...args], { env });
  await slowly(() => /trust/i.test(terminal.text()) || model.results.length > 0);
  await expect
    .poll(() => (terminal.press(keys), model.results.length), { interval: 1000, timeout: 60_000 })
    .toBeGreaterThan(0);
  await grant(world, model);
  await slowly(() => terminal.text().includes("All done."));
  expectWorkDone(world, model);
  expect(terminal.raw()).not.toContain("Widen the sandbox");
  await expect
    .poll(() => (terminal.press("\x03"), terminal.text()), { interval: 300, timeout: 30_000 })
    .toContain("paddock undo");
});

test("Claude Code is an MCP client by the README's own lines", SLOW, async () => {
  const world = makeWorld();
  const lines = read("README.md");
  const [add] = /claude mcp add [^#`\n]+/.exec(lines);
  const [, start] = /`(claude --tools [^`]+)`/.exec(lines);
  symlinkSync(PADDOCK, join(world.outside, "paddock"));
  const model = scriptedModel([
    { mcp: "execute", input: { shell: `echo edited >>README.md; touch ${world.outside}/x` } },
  ]);
  const { port } = await world.webServer(model.handle);
  const env = { ...AGENTS.claude.env(`http://127.0.0.1:${port}`), PATH: `${world.outside}:${world.env.PATH}` };
  const screen = await startScreen(world);
  const script = `${add} && ${start} --allowedTools mcp__paddock -p go`;
  expect((await finished(world.spawn("bash", ["-c", script], { env }))).stdout).toContain("All done.");
  expect(JSON.parse(model.results[0])).toMatchObject({ changed: ["README.md"], denied: [{ kind: "write" }] });
  expect(await screen.next("command_started")).toMatchObject({ sandboxed: true });
  const offered = model.requests.flatMap(({ tools }) => tools);
  expect(offered.filter((tool) => !/^(mcp__paddock__|DeferredToolPlaceholder$)/.test(tool))).toEqual([]);
});
