import { once } from "node:events";
import { createServer } from "node:http";
import { BARE_NODE, furnish, median, memoryOf, openAgent, PADDOCK, race, ratioRow, row } from "./support.mjs";

export async function startUp(world) {
  await furnish(world);
  const commands = [[process.execPath, PADDOCK, "sandbox", "--", "true"], BARE_NODE];
  const [own, node] = await race(30, ...commands.map((argv) => () => world.run(argv)));
  ratioRow("`paddock sandbox -- true`, read-only", own, "`node -e 0`", node, 3);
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
