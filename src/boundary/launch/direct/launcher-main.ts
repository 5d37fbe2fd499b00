// Reads one order, confines itself as that says, and becomes the program. Any failure on the way means no program.
import { closeSync, readSync, writeSync } from "node:fs";
import { errnoOf, messageOf } from "../../../base/errors.ts";
import { KIB } from "../../../base/limits.ts";
import { sendDescriptors } from "../../../os/descriptors.ts";
import { restrictSelf } from "../../../os/landlock.ts";
import { sealDescriptors, setCloseOnExec } from "../../../os/libc.ts";
import { installFilter } from "../../../os/seccomp.ts";
import { becomeProgram, dropPrivileges, restoreSignals, startSession, takeForeground } from "../../../os/self.ts";
import { BROKERED_FD, type LaunchFailure, type LaunchOrder } from "./messages.ts";

const orderFd = Number(process.argv[2]);

function readOrder(): LaunchOrder {
  const chunks: Buffer[] = [];
  while (chunks.at(-1)?.at(-1) !== 0x0a) {
    const chunk = Buffer.allocUnsafe(256 * KIB);
    const length = readSync(orderFd, chunk);
    if (length === 0) process.exit(125);
    chunks.push(chunk.subarray(0, length));
  }
  return JSON.parse(Buffer.concat(chunks).toString()) as LaunchOrder;
}

function confine({ cwd, terminal, inSession, landlock, seccomp, brokered }: LaunchOrder): void {
  if (!inSession) startSession(terminal);
  else if (terminal) takeForeground();
  process.chdir(cwd);
  restoreSignals();
  sealDescriptors();
  for (const fd of [0, 1, 2]) setCloseOnExec(fd, false);
  if (landlock || seccomp) dropPrivileges();
  if (landlock) restrictSelf(landlock);
  if (!seccomp) return;
  const listener = installFilter(Buffer.from(seccomp, "base64"), brokered !== undefined);
  if (!brokered) return;
  sendDescriptors(BROKERED_FD, [listener]);
  closeSync(listener);
}

const order = readOrder();
let stage: LaunchFailure["stage"] = "confine";
try {
  confine(order);
  stage = "exec";
  becomeProgram(order.file, order.argv, order.env);
} catch (error) {
  const failure: LaunchFailure = { stage, cause: stage === "exec" ? (errnoOf(error) ?? "") : messageOf(error) };
  // Under bwrap the order is a file, and nobody reads an answer.
  if (process.argv[3] === "answer") writeSync(orderFd, `${JSON.stringify(failure)}\n`);
  else writeSync(2, `paddock: ${order.file} could not be run: ${failure.cause}\n`);
  process.exit(stage === "exec" ? 126 : 125);
}
