// Mixed calls over ten sessions, 32 at a time, while their processes are killed at random. Then it looks for leftovers.
import { readdirSync, readFileSync, mkdirSync, existsSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, inWorld, makeFiles, memoryOf, PADDOCK, treeOf } from "./support.mjs";

const [SESSIONS, AT_ONCE, CALLS_A_KILL, HANG_MS] = [10, 32, 100, 60_000];
const FILE_BYTES = 20_000;
// What a call may say when its session, or a part of it, was killed under it.
const EXCUSED = /session_closed|unknown_session|unknown_job|front is gone|ended with status|sandbox_setup_failed/;

function seeded(state) {
  return (below) => ((state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0) >>> 8) % below;
}
const readOr = (read, fallback) => {
  try {
    return read();
  } catch {
    return fallback;
  }
};
const commandOf = (pid) => readOr(() => readFileSync(`/proc/${pid}/cmdline`, "utf8"), "");
const scratchOf = (world) =>
  [`/tmp/paddock-${process.getuid()}`, join(world.home, ".local/state/paddock/scratch")].flatMap((folder) =>
    readOr(() => readdirSync(folder), []).filter((name) => name.startsWith("s-")),
  );

class Slot {
  constructor(world, id) {
    Object.assign(this, { world, id, cwd: join(world.root, id), written: new Set(), seen: new Set() });
    mkdirSync(this.cwd);
    this.openSession();
    this.openFront();
  }

  openSession() {
    this.session = this.world.start([process.execPath, PADDOCK, "start", "--json", this.id], { cwd: this.cwd });
    this.ready = new Promise((resolve) =>
      this.session.stdout.on("data", (text) => String(text).includes("sandbox_ready") && resolve()),
    );
  }

  openFront() {
    this.front = this.world.start([process.execPath, PADDOCK, "mcp", "--session", this.id]);
    this.front.stdin.on("error", () => {});
    this.agent = connect(this.front);
    this.agent.catch(() => {});
  }

  async kill(what) {
    await this.ready;
    const processes = readOr(() => treeOf(this.session.pid), []);
    for (const pid of processes) this.seen.add(pid);
    if (what === "client" || what === "front") {
      if (what === "client") this.front.stdin.destroy();
      else this.front.kill("SIGKILL");
      this.openFront();
    } else if (what === "session") {
      this.session.kill("SIGKILL");
      this.ready = this.session.closed.then(() => (this.openSession(), this.ready));
    } else {
      const pid = processes.find(
        (candidate) =>
          [`${process.execPath}\0`, "paddock-init"].some((start) => commandOf(candidate).startsWith(start)) &&
          commandOf(candidate).includes(what),
      );
      if (pid) readOr(() => process.kill(pid, "SIGKILL"));
    }
  }
}

const isWhole = (text) => text === text[0]?.repeat(FILE_BYTES);

const CALLS = [
  async (agent, slot, random) => {
    const path = `file-${random(8)}`;
    await agent.call("write_file", { path, content: "abcdefgh"[random(8)].repeat(FILE_BYTES) });
    slot.written.add(path);
  },
  async (agent, slot) => {
    const path = [...slot.written].at(-1);
    if (path && !isWhole(await agent.text("read_file", { path }))) throw new Error(`${path} is torn`);
    if (!path) await agent.call("session_info");
  },
  async (agent, _, random) => {
    const word = String(random(1e6));
    const { exit_code, stdout } = await agent.call("execute", {
      shell: `echo ${word} | tee $TMPDIR/t out-${random(4)}`,
    });
    if (exit_code !== 137 && stdout !== `${word}\n`) throw new Error(`a command gave ${exit_code} ${stdout}`);
  },
  async (agent) =>
    agent.call("stop_job", {
      job_id: (await agent.call("start_command", { shell: "sleep 30 & sleep 30", timeout_seconds: 20 })).job_id,
    }),
  (agent) => agent.text("search_text", { pattern: "^\\d" }),
  (agent) => agent.text("list_directory", { path: "." }),
];

const UNDONE_FILES = 200;

/** A deletion is undone by a process that is killed on the way, and then by one that must finish it. */
async function killDuringUndo(world, slot, random) {
  const [tree, command] = [join(slot.cwd, "tree"), [process.execPath, PADDOCK, "undo", "--yes"]];
  const sum = () => world.run(["sh", "-c", "find . -type f -exec sha256sum {} + | sort"], { cwd: tree });
  const before = await sum();
  await (await slot.agent).call("execute", { shell: "rm -r tree" });
  const undo = world.start(command, { cwd: slot.cwd, stdio: "ignore" });
  while (!existsSync(tree) && undo.exitCode === null) await sleep(1);
  await sleep(random(20));
  undo.kill("SIGKILL");
  await undo.closed;
  const isUnfinished = (await world.run([process.execPath, PADDOCK, "steps"], { cwd: slot.cwd })).includes(
    "interrupted",
  );
  if (isUnfinished) await world.run(command, { cwd: slot.cwd });
  if ((await sum()) !== before) throw new Error("an undo that was killed did not bring the tree back");
  return isUnfinished;
}

/** Returns how many undos were killed before they had finished. */
async function soakUndo(world, problems, goesOn) {
  const random = seeded(UNDONE_FILES);
  const slot = new Slot(world, "soak-undo");
  makeFiles(join(slot.cwd, "tree"), UNDONE_FILES);
  await slot.ready;
  let killed = 0;
  try {
    while (goesOn()) killed += Number(await killDuringUndo(world, slot, random));
  } catch ({ message }) {
    problems.push(message);
  }
  slot.session.kill();
  await slot.session.closed;
  return killed;
}

async function soak(world, total) {
  const random = seeded(total);
  const problems = [];
  const scratchBefore = scratchOf(world);
  const slots = Array.from({ length: SESSIONS }, (_, index) => new Slot(world, `soak-${index}`));
  await Promise.all(slots.map(({ ready }) => ready));
  let [made, kills, excused, peak] = [0, 0, 0, 0];
  const start = performance.now();
  const lanes = Array.from({ length: AT_ONCE }, async () => {
    while (made++ < total) {
      // The first session is never killed, so that a leak has time to show.
      if (made % CALLS_A_KILL === 0)
        await slots[1 + random(SESSIONS - 1)].kill(
          ["client", "front", "file-worker", "checkpoint-worker", "keeper", "init", "session"][kills++ % 7],
        );
      const slot = slots[random(SESSIONS)];
      const call = slot.ready.then(async () => CALLS[random(CALLS.length)](await slot.agent, slot, random));
      const hang = new Promise((_, reject) =>
        call.finally(clearTimeout.bind(null, setTimeout(reject, HANG_MS, new Error("a call hangs")))).catch(() => {}),
      );
      await Promise.race([call, hang]).catch(({ message }) =>
        EXCUSED.test(message) && slot !== slots[0] ? excused++ : problems.push(message),
      );
      peak = Math.max(peak, memoryOf(slots[0].session.pid));
    }
  });
  const [killedUndos] = await Promise.all([soakUndo(world, problems, () => made < total), ...lanes]);
  const seconds = (performance.now() - start) / 1000;
  await sleep(1000);
  const descriptors = readdirSync(`/proc/${slots[0].session.pid}/fd`).length;

  for (const slot of slots) {
    await slot.ready;
    for (const pid of readOr(() => treeOf(slot.session.pid), [])) slot.seen.add(pid);
    slot.session.kill();
    await slot.session.closed;
    const names = readdirSync(slot.cwd);
    problems.push(
      ...names.filter((name) => !/^(file|out)-\d$/.test(name)).map((name) => `${name} is left in a project`),
    );
    problems.push(
      ...[...slot.written]
        .filter((name) => !existsSync(join(slot.cwd, name)) || !isWhole(readFileSync(join(slot.cwd, name), "utf8")))
        .map((name) => `${name} is lost or torn`),
    );
  }
  const isOurs = (pid) =>
    slots.some(({ seen }) => seen.has(pid)) ||
    readOr(() => readlinkSync(`/proc/${pid}/cwd`), "").startsWith(join(world.root, "soak"));
  problems.push(
    ...readdirSync("/proc")
      .map(Number)
      .filter(
        (pid) =>
          isOurs(pid) && /bwrap|paddock-init|dist\/|sleep/.test(commandOf(pid)) && !commandOf(pid).includes("\0mcp\0"),
      )
      .map((pid) => `${commandOf(pid)} lives on`),
  );
  problems.push(
    ...scratchOf(world)
      .filter((name) => !scratchBefore.includes(name))
      .map((name) => `the temporary folder ${name} is left`),
  );
  console.log(
    `| ${total} | ${kills} | ${killedUndos} | ${excused} | ${seconds.toFixed(0)} s | ${((seconds * 1000) / total).toFixed(1)} ms | ${peak.toFixed(0)} MB | ${descriptors} | ${problems.length} |`,
  );
  for (const problem of new Set(problems)) console.error(problem);
  if (problems.length > 0) process.exitCode = 1;
}

console.log(
  "| calls | kills | undos killed halfway | calls that a kill failed | time | a call | one session's peak memory | its descriptors | problems |\n|---|---|---|---|---|---|---|---|---|",
);
for (const total of process.argv[2] ? [Number(process.argv[2])] : [1000, 10_000])
  await inWorld((world) => soak(world, total));
