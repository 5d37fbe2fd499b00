// The first process of a session's sandbox. It starts each command, so that all of them share the sandbox, and tells
// when each has ended. It has no more rights than they have. When it ends, every one of them is killed.
import { closeSync } from "node:fs";
import { Socket } from "node:net";
import { readMessages, trusted, writeMessage } from "../../base/channel.ts";
import { failureOf } from "../../base/errors.ts";
import { receiveDescriptors } from "../../os/descriptors.ts";
import { ProgramError } from "../../os/find-program.ts";
import { sealDescriptors } from "../../os/libc.ts";
import { adoptOrphans } from "../../os/self.ts";
import type { InitOrder, InitReport, SpawnOrder } from "../../protocol/init.ts";
import { JobTable } from "./job-table.ts";
import { shieldFromCommands } from "./shield.ts";
import { startCommand } from "./start-command.ts";

const [CONTROL_FD, DESCRIPTORS_FD] = [0, 1];

const control = new Socket({ fd: CONTROL_FD });
const report = (message: InitReport): void => writeMessage(control, message);
const jobs = new JobTable(report);

function spawn(order: SpawnOrder): void {
  const fds = receiveDescriptors(DESCRIPTORS_FD);
  try {
    const pid = startCommand(order, fds);
    jobs.add(order.id, pid);
    report({ type: "started", id: order.id, pid });
  } catch (error) {
    const status = error instanceof ProgramError ? error.exitCode : undefined;
    report({ type: "failed", id: order.id, error: failureOf(error), status });
  } finally {
    for (const fd of fds) closeSync(fd);
  }
}

// Agents run `pkill node`.
process.title = "paddock-init";
process.on("SIGCHLD", () => jobs.reap());
adoptOrphans();
sealDescriptors();
shieldFromCommands();

control.on("close", () => process.exit());
readMessages(control, trusted<InitOrder>(), (order) => {
  if (order.type === "spawn") spawn(order);
  else if (order.type === "signal") jobs.signal(order.id, order.signal, order.whom);
  else jobs.stop(order.id);
});
report({ type: "ready" });
