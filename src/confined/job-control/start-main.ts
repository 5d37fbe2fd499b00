// Takes the terminal's foreground in a process group of its own, and becomes the program. posix_spawn cannot do that
// on every system, and a parent that did it afterwards would race with the program.
import { writeSync } from "node:fs";
import { errnoOf, messageOf, PaddockError } from "../../base/errors.ts";
import { visible } from "../../base/text.ts";
import { cannotRun, findProgram, OWN_VIEW, ProgramError } from "../../os/find-program.ts";
import { sealDescriptors, setCloseOnExec } from "../../os/libc.ts";
import { becomeProgram, restoreSignals, takeForeground } from "../../os/self.ts";
import { SAVED_VARIABLES } from "../../protocol/job-control.ts";

const argv = process.argv.slice(2);
const { [SAVED_VARIABLES]: saved = "{}", ...inherited } = process.env;
const env = { ...inherited, ...JSON.parse(saved) } as Record<string, string>;

takeForeground();
restoreSignals();
sealDescriptors();
for (const fd of [0, 1, 2]) setCloseOnExec(fd, false);

let file = argv[0] ?? "";
try {
  file = findProgram(OWN_VIEW, file, process.cwd(), env);
  becomeProgram(file, argv, env);
} catch (error) {
  const { message, hint } = error instanceof PaddockError ? error : cannotRun(file, errnoOf(error) ?? messageOf(error));
  writeSync(2, `paddock: ${visible(`${message} ${hint}`)}\n`);
  process.exit(error instanceof ProgramError ? error.exitCode : 126);
}
