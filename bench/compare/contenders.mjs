// Each contender opens its sandbox in a world. `run` gives a script's output, and `start` leaves one running.
import { connect } from "../support.mjs";
import { codex, paddock, srt } from "./programs.mjs";

const LIMIT_SECONDS = 180;

function byCommandLine(prefixOf) {
  return async (world) => {
    const prefix = prefixOf(world);
    // Node's own "pipes" are sockets. `cat` makes real ones.
    const onPipes = ["bash", "-c", `true | timeout -s KILL ${LIMIT_SECONDS} "$@" 2>&1 | cat`, "-"];
    return {
      run: async (script) => (await world.attempt([...onPipes, ...prefix, "bash", "-c", script])).output,
      // `timeout` passes a signal on to its whole group. Codex alone would leave its sandbox running.
      start: (script) => world.start(["timeout", "600", ...prefix, "bash", "-c", script], { stdio: "ignore" }),
      close: () => {},
    };
  };
}

function byMcp(serverOf) {
  return async (world) => {
    const front = world.start(serverOf(world));
    const agent = await connect(front);
    return {
      async run(script) {
        let result = await agent.call("execute", { command: ["bash", "-c", script], timeout_seconds: LIMIT_SECONDS });
        let output = result.stdout + result.stderr;
        while (result.status === "running") {
          result = await agent.call("poll_job", { job_id: result.job_id, wait_seconds: 30 });
          output += result.stdout + result.stderr;
        }
        return output;
      },
      start: (script) => agent.call("start_command", { command: ["bash", "-c", script] }),
      close() {
        front.stdin.end();
        return front.closed;
      },
    };
  };
}

const GAPS = "protected_paths,file_metadata,shared_loopback,shared_memory";
const LANDLOCK = ["-c", "sandbox.backend=landlock", "-c", `sandbox.accept_gaps=[${GAPS}]`];

export const UNSANDBOXED = byCommandLine(() => []);

export const CONTENDERS = {
  Paddock: byMcp((world) => paddock(world, "basic").server),
  "Paddock, configured": byMcp((world) => paddock(world, "configured").server),
  Codex: byCommandLine((world) => codex(world, "basic").prefix),
  "Codex, configured": byCommandLine((world) => codex(world, "configured").prefix),
  srt: byCommandLine((world) => srt(world, "basic").prefix),
  "srt, configured": byCommandLine((world) => srt(world, "configured").prefix),
  "Paddock on Landlock": byMcp((world) => [...paddock(world, "basic").server, ...LANDLOCK]),
};
