// Runs the real agents under `paddock run`. They are large, so they are installed for this run only. They get a network
// namespace of their own, in which the scripted model is all that there is to reach.
import { spawnSync } from "node:child_process";
import { resolve } from "node:path";

const AGENTS = [
  "@anthropic-ai/claude-code@2.1.358",
  "@openai/codex@0.177.3",
  "@google/gemini-cli@0.72.0",
  "opencode-ai@1.19.5",
];
const folder = resolve("node_modules/.agents");

const run = ([program, ...args], env = {}) =>
  spawnSync(program, args, { stdio: "inherit", env: { ...process.env, ...env } }).status ?? 1;

const offline = ["bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"];
const status =
  run(["npm", "install", "--prefix", folder, "--save-exact", "--no-audit", "--no-fund", ...AGENTS]) ||
  run([...offline, "npx", "vitest", "run", ...process.argv.slice(2)], {
    PADDOCK_SUITE: "agents",
    PATH: `${folder}/node_modules/.bin:${process.env.PATH}`,
  });
process.exit(status);
