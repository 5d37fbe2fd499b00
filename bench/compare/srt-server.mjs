// Keeps srt's library loaded and its proxies running, as a program that embeds it does. It runs one command a request.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { peerPath } from "../peers.mjs";

const { SandboxManager } = await import(peerPath("@anthropic-ai/sandbox-runtime/dist/index.js"));

async function run(command) {
  const child = spawn(await SandboxManager.wrapWithSandbox(command), { shell: true, stdio: "ignore" });
  const [exitCode] = await once(child, "close");
  SandboxManager.cleanupAfterCommand();
  return { exitCode };
}

await SandboxManager.initialize(JSON.parse(readFileSync(join(homedir(), ".srt-settings.json"), "utf8")));
const lines = createInterface({ input: process.stdin });
// The library catches this signal, and leaves ending to its caller.
process.once("SIGTERM", () => lines.close());
for await (const line of lines) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ id, result: method === "run" ? await run(params.command) : {} }));
}
await SandboxManager.reset();
process.exit();
