import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { codex, srt } from "./peers.mjs";
import { BARE_NODE, furnish, median, memoryOf, openAgent, PADDOCK, race, ratioRow, row } from "./support.mjs";

const SANDBOX = [process.execPath, PADDOCK, "sandbox"];

export async function startUp(world) {
  await furnish(world);
  const [own, other] = await race(
    60,
    ...[
      [...SANDBOX, "--", "true"],
      [...codex(world), "true"],
    ].map((argv) => () => world.run(argv)),
  );
  ratioRow("`paddock sandbox -- true`", own, "`codex sandbox`", other, 1.5);
}

export async function besideSrt(world) {
  await furnish(world);
  const commands = [[...SANDBOX, "--", "true"], BARE_NODE, [...srt(world), "true"]];
  const [own, node, other] = await race(30, ...commands.map((argv) => () => world.run(argv)));
  ratioRow("`paddock sandbox -- true`", own, "`node -e 0`", node, 3);
  ratioRow("`paddock sandbox -- true`", own, "`srt`", other, 0.5);
}

export async function besideCodex(world) {
  // Each has a project of its own, since both put placeholders into theirs.
  const cwd = join(world.root, "other");
  for (const folder of [world.project, cwd]) await world.run(["git", "init", "-q", folder]);
  const [agent, peer] = [await openAgent(world), [...codex(world), "true"]];
  const [own, other] = await race(
    100,
    () => agent.call("execute", { command: ["true"] }),
    () => world.run(peer, { cwd }),
  );
  ratioRow('`execute ["true"]` over MCP', own, "`codex sandbox`", other, 0.33);
}

export async function proxy(world) {
  const chunk = Buffer.alloc(1_000_000);
  const server = createServer(async (_, response) => {
    response.setHeader("Content-Length", 1000 * chunk.length);
    for (let sent = 0; sent < 1000; sent++) if (!response.write(chunk)) await once(response, "drain");
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const curl = [
    "curl",
    "-sSf",
    "-o",
    "/dev/null",
    "-w",
    "%{speed_download}",
    `http://127.0.0.1:${server.address().port}/`,
  ];
  const agent = await openAgent(world, "-c", "sandbox.network.proxy.domains.allow=[127.0.0.1]");
  const [direct, proxied, memory] = [[], [], []];
  for (let round = 0; round < 5; round++) {
    direct.push(Number(await world.run(curl)) / 1e6);
    proxied.push(Number((await agent.call("execute", { command: curl })).stdout) / 1e6);
    memory.push(memoryOf(agent.pid));
  }
  server.close();
  const ratio = median(proxied) / median(direct);
  row(
    "1 GB through the proxy",
    `${median(proxied).toFixed(0)} MB/s`,
    `direct: ${median(direct).toFixed(0)} MB/s`,
    `${ratio.toFixed(2)}×`,
    "≥ 0.5×",
    ratio >= 0.5,
  );
  row(
    "memory after 5 GB through it",
    `${memory[4].toFixed(0)} MB`,
    `after 1 GB: ${memory[0].toFixed(0)} MB`,
    `${(memory[4] / memory[0]).toFixed(2)}×`,
    "flat",
    memory[4] < memory[0] * 1.2,
  );
}
