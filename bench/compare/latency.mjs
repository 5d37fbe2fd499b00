// Prints how long each sandbox takes to run `true`: a cold start beside a cold start, and a warm call beside a warm call.
import { connect, duration, race } from "../support.mjs";
import { codex, paddock, srt } from "./programs.mjs";
import { inCopies } from "./project.mjs";

const ROUNDS = 20;

/** Each server's own request for a command. It gives the exit status. */
const SANDBOXES = [
  { setUp: paddock, exec: async (client, command) => (await client.call("execute", { command })).exit_code },
  { setUp: codex, exec: async (client, command) => (await client.request("command/exec", { command })).exitCode },
  { setUp: srt, exec: async (client, argv) => (await client.request("run", { command: argv.join(" ") })).exitCode },
];

function cold(world, level, { setUp }) {
  const { prefix } = setUp(world, level);
  return async (command) => (await world.attempt([...prefix, ...command])).code;
}

async function warm(world, level, { setUp, exec }) {
  const client = await connect(world.start(setUp(world, level).server));
  return (command) => exec(client, command);
}

/** A way of running that is not sandboxed, or that cannot write the project, would not be like the others. */
async function checkConfined(world, run) {
  const [inside, outside] = [await run(["touch", "README.md"]), await run(["touch", "../outside/file"])];
  if (inside !== 0 || outside === 0)
    throw new Error(`Writing gave ${inside} in the project, and ${outside} outside it.`);
  await world.run(["touch", "../outside/file"]);
}

function measure(setting, open, level) {
  return inCopies(setting, SANDBOXES.length, async (worlds) => {
    const actions = [];
    for (const [index, world] of worlds.entries()) {
      const run = await open(world, level, SANDBOXES[index]);
      await checkConfined(world, run);
      actions.push(async () => {
        const status = await run(["true"]);
        if (status !== 0) throw new Error(`true ended with ${status}`);
      });
    }
    return race(ROUNDS, ...actions);
  });
}

export async function latency(setting) {
  console.log("\n| running `true` | Paddock | Codex | srt |\n|---|---|---|---|");
  for (const [name, open] of Object.entries({ "cold start": cold, "warm call": warm })) {
    for (const level of ["basic", "configured"]) {
      const times = await measure(setting, open, level);
      console.log(`| ${name}, ${level} | ${times.map(duration).join(" | ")} |`);
    }
  }
}
