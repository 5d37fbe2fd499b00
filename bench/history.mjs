import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import {
  connect,
  inWorld,
  makeFiles,
  makeRepository,
  median,
  memoryOf,
  PADDOCK,
  race,
  ratioRow,
  row,
  timed,
  treeOf,
} from "./support.mjs";

const seconds = (time) => `${(time / 1000).toFixed(1)} s`;

/** The largest memory that any one process below `pid` has had, until `ended`. */
async function peakBelow(pid, ended) {
  let peak = 0;
  const timer = setInterval(() => {
    try {
      peak = Math.max(peak, ...treeOf(pid).map((each) => memoryOf(each, "VmHWM")));
    } catch {
      // A process has ended between the two reads.
    }
  }, 100);
  await ended;
  clearInterval(timer);
  return peak;
}

/** A session of its own, from its start to the result of `shell`. It is ended afterwards. */
async function runInSession(world, shell, ...options) {
  const front = world.start([process.execPath, PADDOCK, "mcp", "--root", world.project, ...options]);
  let result;
  const time = await timed(async () => {
    const agent = await connect(front);
    result = await agent.call("execute", { shell });
    while (result.status === "running")
      result = await agent.call("poll_job", { job_id: result.job_id, wait_seconds: 45 });
  });
  front.stdin.end();
  await front.closed;
  return { time, result };
}

async function undoDeletion(world, files) {
  makeFiles(join(world.project, "tree"), files);
  await runInSession(world, "rm -r tree");
  await world.run(["sync"]);
  const undo = world.start([process.execPath, PADDOCK, "undo", "--yes"], { stdio: "ignore" });
  const [time, memory] = await Promise.all([timed(() => undo.closed), peakBelow(undo.pid, undo.closed)]);
  const restored = readdirSync(join(world.project, "tree"), { recursive: true }).filter((name) => name.endsWith(".js"));
  if (restored.length !== files) throw new Error(`${restored.length} of ${files} files came back`);
  // The copy is made where the same files have just been deleted too, since that slows some file systems.
  await world.run(["sh", "-c", "cp -a tree ../copy && rm -r ../copy && sync"]);
  return { time, memory, copy: await timed(() => world.run(["cp", "-a", "tree", "../copy"])) };
}

export async function largeUndo() {
  const small = await inWorld((world) => undoDeletion(world, 20_000));
  const large = await inWorld((world) => undoDeletion(world, 200_000));
  ratioRow("`paddock undo` of the deletion of 200,000 files", large.time, "`cp -a`", large.copy, 3);
  ratioRow("its time", large.time, "20,000 files", small.time, 10);
  const growth = large.memory / small.memory;
  const beside = `20,000 files: ${small.memory.toFixed(0)} MB`;
  row("its peak memory", `${large.memory.toFixed(0)} MB`, beside, `${growth.toFixed(2)}×`, "≤ 10×", growth <= 10);
}

export async function deepUndo(world) {
  const depth = 800;
  mkdirSync(join(world.project, "d/".repeat(depth)), { recursive: true });
  await runInSession(world, "rm -r d");
  const time = await timed(() => world.run([process.execPath, PADDOCK, "undo", "--yes"]));
  row(`\`paddock undo\` of folders ${depth} deep`, seconds(time), "", "", "", true);
}

export async function secondSession(world) {
  await makeRepository(world, 50_000);
  const stored = async () => parseInt(await world.run(["du", "-sk", join(world.home, ".local/state/paddock/history")]));
  await runInSession(world, "true");
  const before = await stored();

  const times = { on: [], off: [] };
  const [, , status] = await race(
    9,
    async () => times.on.push((await runInSession(world, "true")).time),
    async () => times.off.push((await runInSession(world, "true", "-c", "session.checkpoints=false")).time),
    () => world.run(["git", "status", "--porcelain"]),
  );
  const wait = median(times.on) - median(times.off);
  ratioRow("what a second session waits for the history, 50,000 files", wait, "`git status`", status, 2);
  ratioRow("all that it waits, from the start of its process", median(times.on), "`git status`", status, 2);
  const added = ((await stored()) - before) / times.on.length;
  row(
    "what it stores anew",
    `${added.toFixed(0)} KiB`,
    `the first: ${(before / 1024).toFixed(0)} MiB`,
    "",
    "almost nothing",
    added < 100,
  );
}
