// Runs a command with no namespace around it: a launcher that becomes the program, under a supervisor that ends its
// tree. A shell starts the two side by side, so their start-up times do not add up, and then becomes the supervisor.
import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import type { Duplex } from "node:stream";
import { deferred } from "../../../base/async.ts";
import { readMessages, trusted, writeMessage } from "../../../base/channel.ts";
import { PaddockError } from "../../../base/errors.ts";
import { openSocketPair } from "../../../os/descriptors.ts";
import { cannotRun } from "../../../os/find-program.ts";
import { exitCodeOf, sealDescriptors } from "../../../os/libc.ts";
import { entryPoint } from "../../../os/locations.ts";
import { withDescendants } from "../../../os/processes.ts";
import type { Command, Exit, ProcessTree } from "../backend.ts";
import { LAUNCHER_ENVIRONMENT } from "../launchers.ts";
import {
  BROKER_FD,
  BROKERED_FD,
  CONTROL_FD,
  INPUT_FD,
  ORDER_FD,
  type FromSupervisor,
  type LaunchFailure,
  type LaunchOrder,
  type ToSupervisor,
} from "./messages.ts";

// SIGUSR1 makes Node open a debugger on the loopback, and with the gap `signals` a command could send it. This address
// is nobody's, so none can open.
const NO_INSPECTOR = "--inspect-port=192.0.2.1:9229";

// The program's input is not the shell's own. If it were a terminal, bash would make it its controlling one.
const SCRIPT = `"$0" ${NO_INSPECTOR} "$1" ${ORDER_FD} answer <&${INPUT_FD} ${INPUT_FD}<&- ${CONTROL_FD}<&- ${BROKER_FD}<&- &
exec "$0" ${NO_INSPECTOR} "$2" $! ${INPUT_FD}<&- ${ORDER_FD}<&- ${BROKERED_FD}<&- >/dev/null 2>&1`;

function explanationOf({ stage, cause }: LaunchFailure, file: string): PaddockError {
  return stage === "exec"
    ? cannotRun(file, cause)
    : new PaddockError(
        "sandbox_setup_failed",
        `The sandbox could not start: ${cause}.`,
        "`paddock doctor` tries each part.",
      );
}

export function spawnSupervised(order: LaunchOrder, [input, ...outputs]: Command["stdio"]): ProcessTree {
  sealDescriptors();
  const brokerLine = order.brokered ? openSocketPair() : [];
  const inputFd = input === "ignore" ? openSync("/dev/null", "r") : input;
  const child = spawn("/bin/sh", ["-c", SCRIPT, process.execPath, entryPoint("launcher"), entryPoint("supervisor")], {
    cwd: "/",
    env: LAUNCHER_ENVIRONMENT,
    stdio: ["ignore", ...outputs, "pipe", "pipe", inputFd, ...brokerLine],
    detached: true,
  });
  if (input === "ignore") closeSync(inputFd);
  for (const fd of brokerLine) closeSync(fd);
  const [control, launcher] = [child.stdio[CONTROL_FD], child.stdio[ORDER_FD]] as [Duplex, Duplex];
  const send = (message: ToSupervisor): void => writeMessage(control, message);
  const exited = deferred<Exit>();
  const gone = deferred();
  const launched = new Promise((resolve) => launcher.once("close", resolve));
  let lingers = false;

  const fail = (failure: LaunchFailure): void =>
    exited.resolve({ started: false, explain: () => explanationOf(failure, order.file) });
  readMessages(launcher, trusted<LaunchFailure>(), fail);
  readMessages(control, trusted<FromSupervisor>(), (message) => {
    // Only now would the supervisor inherit an orphan of the program's.
    if (message.type === "ready") return writeMessage(launcher, order);
    lingers = message.lingers;
    void launched.then(() => {
      exited.resolve({ started: true, code: message.code });
      if (!message.lingers) gone.resolve();
    });
  });
  child.on("error", ({ message }) => fail({ stage: "confine", cause: message }));
  child.on("exit", () => launcher.end());
  child.on("close", (code, signal) => {
    // After the supervisor's own report, if it made one.
    setImmediate(() => exited.resolve({ started: true, code: exitCodeOf(code, signal) || 125 }));
    gone.resolve();
  });
  if (order.brokered) send({ type: "broker", ...order.brokered });
  if (order.marker) send({ type: "marker", marker: order.marker });

  return {
    exited: exited.promise,
    gone: gone.promise,
    lingers: () => Promise.resolve(lingers),
    signal: (signal, whom) => void launched.then(() => send({ type: "signal", signal, whom })),
    members: (table) => withDescendants(child.pid === undefined ? [] : [child.pid], table).slice(1),
    stop() {
      send({ type: "stop" });
      return gone.promise;
    },
  };
}
