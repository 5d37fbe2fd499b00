// Watches over one command that has no namespace around it. It ends the whole tree when told to, or when the session's
// end of the control socket closes, however the session died. It stays outside the command's confinement.
import { Socket } from "node:net";
import { readMessages, trusted, writeMessage } from "../../../base/channel.ts";
import { STOP_GRACE_MS } from "../../../base/limits.ts";
import { processTable, sendSignal, withDescendants } from "../../../os/processes.ts";
import { adoptOrphans } from "../../../os/self.ts";
import { collect } from "../../../os/spawn.ts";
import { BROKER_FD, CONTROL_FD, type FromSupervisor, type ToSupervisor } from "./messages.ts";

const program = Number(process.argv[2]);
const control = new Socket({ fd: CONTROL_FD });
let programEnded = false;

const report = (message: FromSupervisor): void => writeMessage(control, message);

/** The processes below this one, and those of the program's process group with all below them. */
function treeOfProgram(): number[] {
  const table = processTable();
  const group = table.filter((row) => row.group === program).map(({ pid }) => pid);
  return withDescendants([process.pid, ...group], table).filter((pid) => pid !== process.pid);
}

function send(pids: number[], signal: NodeJS.Signals): void {
  for (const pid of pids) sendSignal(pid, signal);
}

function reap(): void {
  let code: number | undefined;
  let ended = collect(-1);
  for (; typeof ended === "object"; ended = collect(-1)) if (ended.pid === program) code = ended.code;
  programEnded ||= code !== undefined;
  const lingers = ended === "running" || (process.platform !== "linux" && treeOfProgram().length > 0);
  if (code !== undefined) report({ type: "exited", code, lingers });
  if (!lingers) control.end(() => process.exit());
  // Only Linux hands orphans to this process, and so tells it of their end.
  else if (ended === "no_child") setTimeout(reap, 500);
}

function stop(graceMs: number): void {
  send(treeOfProgram(), "SIGTERM");
  send(treeOfProgram(), "SIGCONT");
  // Again and again, since a process may fork between the listing and the signal.
  setTimeout(() => setInterval(() => send(treeOfProgram(), "SIGKILL"), 10), graceMs);
}

adoptOrphans();
process.on("SIGCHLD", reap);
process.on("SIGTERM", () => stop(STOP_GRACE_MS));
control.on("close", () => stop(0));
readMessages(control, trusted<ToSupervisor>(), (message) => {
  if (message.type === "broker")
    void import("../../../os/socket-broker.ts").then(({ brokerSockets }) =>
      brokerSockets(BROKER_FD, message.closedPorts),
    );
  else if (message.type === "stop") stop(STOP_GRACE_MS);
  else if (message.whom === "all") send(treeOfProgram(), message.signal);
  else if (!programEnded) send([message.whom === "group" ? -program : program], message.signal);
});
report({ type: "ready" });
reap();
// Signal handlers alone do not keep Node running.
setInterval(() => {}, 2 ** 30);
