// Makes its input the controlling terminal of its session, and becomes the program. macOS's posix_spawn cannot: it
// opens the streams before it makes the session.
import { writeSync } from "node:fs";
import { errnoOf, messageOf } from "../../base/errors.ts";
import { visible } from "../../base/text.ts";
import { cannotRun } from "../../os/find-program.ts";
import { sealDescriptors, setCloseOnExec } from "../../os/libc.ts";
import { becomeProgram, restoreSignals, takeTerminal } from "../../os/self.ts";
import { SAVED_VARIABLES } from "../../protocol/job-control.ts";

const [file = "", ...argv] = process.argv.slice(2);

try {
  takeTerminal();
  restoreSignals();
  sealDescriptors();
  for (const fd of [0, 1, 2]) setCloseOnExec(fd, false);
  becomeProgram(file, argv, JSON.parse(process.env[SAVED_VARIABLES] ?? "{}") as Record<string, string>);
} catch (error) {
  const { message, hint } = cannotRun(file, errnoOf(error) ?? messageOf(error));
  writeSync(2, `paddock: ${visible(`${message} ${hint}`)}\n`);
  process.exit(126);
}
