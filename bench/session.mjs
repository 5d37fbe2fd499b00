import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import {
  BARE_BWRAP,
  BARE_NODE,
  connect,
  furnish,
  memoryOf,
  openAgent,
  PADDOCK,
  race,
  ratioRow,
  row,
  treeOf,
} from "./support.mjs";

const FILESYSTEM_SERVER = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));

async function executeOn(world, backend, ...options) {
  await furnish(world);
  const agent = await openAgent(world, ...options);
  const input = { command: ["true"], cwd: "src", env: { MODE: "test" }, stdin: "input" };
  const execute = async () => {
    const { exit_code } = await agent.call("execute", input);
    if (exit_code !== 0) throw new Error(`true ended with ${exit_code}`);
  };
  const tenOf = (action) => async () => {
    for (let call = 0; call < 10; call++) await action();
  };
  const [burst, bareBurst] = await race(
    50,
    tenOf(execute),
    tenOf(() => world.run(BARE_BWRAP)),
  );
  ratioRow(`\`execute\` on ${backend}, back to back`, burst / 10, "bare bubblewrap", bareBurst / 10, 1);
}

export const execute = (world) => executeOn(world, "bubblewrap");

export const landlock = (world) =>
  executeOn(
    world,
    "Landlock",
    "-c",
    "sandbox.backend=landlock",
    "-c",
    "sandbox.accept_gaps=[protected_paths,file_metadata]",
  );

export async function readFile(world) {
  const path = join(world.project, "file.txt");
  writeFileSync(path, `${"x".repeat(63)}\n`.repeat(64));
  const agent = await openAgent(world);
  const peer = await connect(world.start([process.execPath, FILESYSTEM_SERVER, world.project]));
  const [own, other] = await race(
    300,
    () => agent.text("read_file", { path }),
    () => peer.text("read_text_file", { path }),
  );
  ratioRow("`read_file` of 4 KiB", own, "server-filesystem", other, 2);
}

export async function flood(world) {
  const agent = await openAgent(world);
  await agent.call("execute", { shell: "yes 'a line of output' | head -c 1000000000", wait_seconds: 50 });
  const peak = memoryOf(agent.pid, "VmHWM");
  row("peak memory while a job prints 1 GB", `${peak.toFixed(0)} MB`, "", "", "< 200 MB", peak < 200);
}

export async function idle(world) {
  const agent = await openAgent(world);
  await agent.call("execute", { command: ["true"] });
  await agent.text("read_file", { path: "README.md" });
  // V8 tidies its heap once, some seconds after the last work.
  await sleep(20_000);
  const ticksOf = (pid) => {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
    return Number(fields[11]) + Number(fields[12]);
  };
  const ticks = () => treeOf(agent.pid).reduce((sum, pid) => sum + ticksOf(pid), 0);
  const before = ticks();
  await sleep(10_000);
  const used = (ticks() - before) * 10;
  row("CPU time of all its processes, idle for 10 s", `${used} ms`, "", "", "none", used === 0);
}

export async function toolList(world) {
  const [own, bare] = await race(
    25,
    async () => {
      const child = world.start([process.execPath, PADDOCK, "mcp"]);
      await (await connect(child)).request("tools/list");
      child.kill("SIGKILL");
    },
    () => world.run(BARE_NODE),
  );
  ratioRow("start to `tools/list`", own, "`node -e 0`", bare, 4);
}
