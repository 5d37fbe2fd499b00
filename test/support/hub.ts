// A hub, and machines that join it through a network that a test can break.
import { connect, createServer } from "node:net";
import { screenOf } from "./agent.ts";
import { connectOverHttp, startServe } from "./serve.ts";
import { makeWorld } from "./world.ts";

export const OPEN = { env: { PADDOCK_AUTH_MODE: "none" } };

/** A server with a session of its own, and an agent. */
export async function openHub(world, args = ["--root", world.project]) {
  const hub = await startServe(world, args, OPEN);
  return { ...hub, agent: await connectOverHttp(world, hub.url) };
}

/** Relays to a port. `freeze` makes it drop all that comes, and close nothing, as a dead network does. */
export async function cableTo(world, port) {
  const sockets = new Set();
  let isFrozen = false;
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1").on("error", () => {});
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from);
      from.on("data", (data) => isFrozen || to.write(data)).on("close", () => isFrozen || to.end());
    }
  });
  const own = await world.listen(server);
  function reset() {
    for (const socket of sockets) socket.destroy();
    sockets.clear();
    isFrozen = false;
  }
  world.cleanups.push(reset);
  return { url: `http://127.0.0.1:${own}`, freeze: () => (isFrozen = true), reset };
}

/** Another machine, whose project has the given name, that joins by a cable of its own. */
export async function joinMachine(hubWorld, hub, name, flags = ["--allow-hub-approvals"], invitation?) {
  const world = makeWorld({ files: { [`${name}/README.md`]: name } });
  const cable = await cableTo(world, hub.port);
  const url = invitation ?? (await hubWorld.run(["invite"])).stdout.trim();
  const screen = screenOf(
    world.paddock(["join", "--json", ...flags, url.replace(hub.url, cable.url)], { cwd: world.path(name) }),
  );
  // With no more input, the machine's own screen only watches.
  if (flags.includes("--allow-hub-approvals")) screen.child.stdin.end();
  const { id } = await screen.next("session_started");
  await screen.next("notice", ({ text }) => text.startsWith("connected"));
  return { world, screen, cable, id, on: { session_id: id } };
}
