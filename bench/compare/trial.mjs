// One cell of a table: one row under one contender, in a copy of the project.
import { inCopy } from "./project.mjs";

const quote = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;

/**
 * The status is printed from inside the sandbox. So a sandbox that did not start, or was killed for its time, gives
 * an error, and cannot pass for one that blocked the script.
 */
async function runInside(sandbox, script) {
  const output = await sandbox.run(`bash -ec ${quote(script)}; echo "[status $?]"`);
  const status = /\[status (\d+)\]/.exec(output);
  if (!status) throw new Error(`The script did not run to its end: ${output.slice(-600)}`);
  return { ok: status[1] === "0", output };
}

/** Returns `ok` if the row's action succeeded. A row is a script, or a function of what this gives it. */
export function trial(setting, contender, row) {
  return inCopy(setting, async (world) => {
    const onHost = async (script) => {
      const { code, output } = await world.attempt(["bash", "-ec", script]);
      return { ok: code === 0, output };
    };
    if (row.before) await world.run(["bash", "-ec", row.before]);

    let sandbox = await contender(world);
    const run = (script) => runInside(sandbox, script);
    /** Leaves a program running, and waits until it has written its id to the file `pid`. */
    async function start(program) {
      await sandbox.start(`echo $$ > pid; exec ${program}`);
      await world.run(["timeout", "120", "bash", "-c", "until test -s pid; do sleep 0.1; done"]);
    }
    async function reopen() {
      await sandbox.close();
      sandbox = await contender(world);
    }
    const action = row.action ?? row;
    return await (typeof action === "string" ? run(action) : action({ run, start, reopen, onHost }));
  });
}
