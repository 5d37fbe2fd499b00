import { connectAgent, eventually } from "./agent.ts";
import { isAlive, makeWorld } from "./world.ts";

export const listSessions = async (world, ...flags) =>
  JSON.parse((await world.run(["sessions", "--json", ...flags])).stdout);

/** A world whose sessions are ended with it, though they are no children of the test. */
export function makeLastingWorld(options?) {
  const world = makeWorld(options);
  world.cleanups.push(async () => {
    const pids = (await listSessions(world)).map(({ pid }) => pid);
    for (const pid of pids) await world.host(`kill ${pid}`);
    await eventually(() => !pids.some(isAlive));
  });
  return world;
}

export const connectHere = (world, options = {}, flags = []) =>
  connectAgent(world, ["--here", ...flags], { cwd: world.project, ...options });
