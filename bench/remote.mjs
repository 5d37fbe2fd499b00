import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { joinStandIn } from "./stand-in-worker.mjs";
import { logIn, median, memoryOf, PADDOCK, row, serve, treeOf } from "./support.mjs";

const [CLIENTS, SESSIONS, REAL_SESSIONS, SECONDS] = [50, 200, 10, 60];
const PADDING = "x".repeat(4096);
const TICKS_A_SECOND = 100;

async function joinWorker(world, invitation, name) {
  const cwd = join(world.root, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "name"), `${name}\n${PADDING}`);
  const { stdout, pid } = world.start([process.execPath, PADDOCK, "join", "--json", invitation], { cwd });
  return new Promise((resolve) =>
    createInterface({ input: stdout }).on("line", (line) => {
      const id = /"connected to .* session_id (\w+)"/.exec(line)?.[1];
      if (id) resolve({ id, name, pid });
    }),
  );
}

/** An open console, which follows the state of every session. */
function openConsole(url, headers) {
  const sessions = new Map();
  const socket = new WebSocket(`${url.replace(/^http/, "ws")}/console/events`, headers["X-CSRF-Token"], { headers });
  socket.on("message", (data) => JSON.parse(data).sessions.forEach((session) => sessions.set(session.id, session)));
  return { online: () => [...sessions.values()].filter(({ live }) => live).length, close: () => socket.terminate() };
}

/** Whether the session of that name answered. */
async function call(url, { id, name }, round) {
  const params =
    round % 4 === 0
      ? { name: "execute", arguments: { command: ["cat", "name"], session_id: id } }
      : { name: "read_file", arguments: { path: "name", session_id: id } };
  const response = await fetch(`${url}/mcp`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: round, method: "tools/call", params }),
  });
  return (await response.text()).includes(`"${name}\\`);
}

function cpuSecondsOf(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").replace(/.*\) /s, "").split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / TICKS_A_SECOND;
}

/** In MB. Pages that processes share count in equal parts. */
function proportionalMemoryOf(pid) {
  const sizes = treeOf(pid).map((each) =>
    Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${each}/smaps_rollup`, "utf8"))[1]),
  );
  return sizes.reduce((sum, size) => sum + size) / 1000;
}

async function keepBusy(url, pid, workers) {
  const end = Date.now() + SECONDS * 1000;
  const counts = { calls: 0, failed: 0 };
  const clients = Array.from({ length: CLIENTS }, async (_, client) => {
    for (let round = 0; Date.now() < end; round++, counts.calls++) {
      const worker = workers[(client * (SESSIONS / CLIENTS) + round) % SESSIONS];
      if (!(await call(url, worker, round + client).catch(() => false))) counts.failed++;
    }
  });
  const memory = [];
  while (Date.now() < end) memory.push(await sleep(1000).then(() => memoryOf(pid)));
  await Promise.all(clients);
  return { ...counts, memory };
}

export async function load(world) {
  const { url, pid } = await serve(world);
  const { headers, invite } = await logIn(url);
  const workers = [];
  while (workers.length < REAL_SESSIONS)
    workers.push(await joinWorker(world, await invite(), `real-${workers.length}`));
  const memoryBefore = memoryOf(pid);
  while (workers.length < SESSIONS) workers.push(await joinStandIn(await invite(), `light-${workers.length}`, PADDING));
  const page = openConsole(url, headers);
  await sleep(3000);
  const hubShare = (memoryOf(pid) - memoryBefore) / (SESSIONS - REAL_SESSIONS);

  const cpuBefore = cpuSecondsOf(pid);
  const { calls, failed, memory } = await keepBusy(url, pid, workers);
  const cpuMs = (1000 * (cpuSecondsOf(pid) - cpuBefore)) / calls;
  const online = page.online();
  await sleep(3000);
  const own = median(workers.slice(0, REAL_SESSIONS).map((worker) => proportionalMemoryOf(worker.pid)));
  for (const each of [page, ...workers.slice(REAL_SESSIONS)]) each.close();

  const third = Math.floor(memory.length / 3);
  const [middle, last] = [median(memory.slice(third, -third)), median(memory.slice(-third))];
  const what = `${CLIENTS} clients and ${SESSIONS} joined sessions for ${SECONDS} s`;
  row(
    what,
    `${calls} calls`,
    `${online} online in the console`,
    `${failed} failed`,
    "none",
    failed === 0 && online === SESSIONS,
  );
  const [ratio, before] = [`${(last / middle).toFixed(2)}×`, `in the 20 s before: ${middle.toFixed(0)} MB`];
  row("the hub's memory in the last 20 s", `${last.toFixed(0)} MB`, before, ratio, "flat", last < middle * 1.15);
  row("the hub's CPU time for a call", `${cpuMs.toFixed(2)} ms`, "", "", "", true);
  row("the hub's memory for one more session", `${hubShare.toFixed(2)} MB`, "", "", "", true);
  row("a session's own processes after that work (PSS)", `${own.toFixed(0)} MB`, "", "", "", true);
}
