// Watches over one command that has no namespace around it. It ends the whole tree when told to, or when the session's
// end of the control socket closes, however the session died. It stays outside the command's confinement.
import { Socket } from "node:net";
import { readMessages, trusted, writeMessage } from "../../../base/channel.ts";
import { STOP_GRACE_MS } from "../../../base/limits.ts";
import { processTable, sendSignal, withDescendants } from "../../../os/processes.ts";
import { adoptOrphans } from "../../../os/self.ts";
import { collect } from "../../../os/spawn.ts";
import { hasMarker } from "../seatbelt/marker.ts";
import { BROKER_FD, CONTROL_FD, type FromSupervisor, type ToSupervisor } from "./messages.ts";

const POLL_MS = 500;
const KILL_EVERY_MS = 10;

const program = Number(process.argv[2]);
const control = new Socket({ fd: CONTROL_FD });
let programEnded = false;
let marker: string | undefined;
let poll: NodeJS.Timeout | undefined;

const report = (message: FromSupervisor): void => writeMessage(control, message);

/** The processes below this one, and those of the program's process group or sandbox with all below them. */
function treeOfProgram(): number[] {
  const table = processTable();
  const own = table.filter(({ pid, group }) => group === program || (marker !== undefined && hasMarker(pid, marker)));
  return withDescendants([process.pid, ...own.map(({ pid }) => pid)], table).filter((pid) => pid !== process.pid);
}

function reap(): void {
  let code: number | undefined;
  let ended = collect(-1);
  for (; typeof ended === "object"; ended = collect(-1)) if (ended.pid === program) code = ended.code;
  // The end of each `ps` comes here too, and must not start another.
  if (code === undefined && process.platform !== "linux") return;
  programEnded ||= code !== undefined;
  const lingers = process.platform === "linux" ? ended === "running" : treeOfProgram().length > 0;
  if (code !== undefined) report({ type: "exited", code, lingers });
  if (!lingers) finish();
  // Only Linux hands orphans to this process, and so tells it of their end.
  else if (process.platform !== "linux") poll = setInterval(() => signalTree(), POLL_MS);
}

function finish(): void {
  clearInterval(poll);
  poll = undefined;
  control.end(() => process.exit());
}

/** With no signals, it only looks whether the tree has ended. */
function signalTree(...signals: NodeJS.Signals[]): void {
  const pids = treeOfProgram();
  for (const signal of signals) for (const pid of pids) sendSignal(pid, signal);
  if (poll && pids.length === 0) finish();
}

function stop(graceMs: number): void {
  signalTree("SIGTERM", "SIGCONT");
  // Again and again, since a process may fork between the listing and the signal.
  setTimeout(() => setInterval(() => signalTree("SIGKILL"), KILL_EVERY_MS), graceMs);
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
  else if (message.type === "marker") marker = message.marker;
  else if (message.type === "stop") stop(STOP_GRACE_MS);
  else if (message.whom === "all") signalTree(message.signal);
  else if (!programEnded) sendSignal(message.whom === "group" ? -program : program, message.signal);
});
report({ type: "ready" });
reap();
// Signal handlers alone do not keep Node running.
setInterval(() => {}, 2 ** 30);
