// `paddock sandbox -- PROGRAM`, with no options.
import { exit, FAILURE_STATUS, printFailure, refuseDebugger } from "./exit.ts";
import { runSandboxed } from "./sandbox.ts";

refuseDebugger();
const [, , ...argv] = process.argv.slice(2);
runSandboxed(argv, { overrides: [], writableRoots: [], noConfig: false }).then(exit, (error: unknown) => {
  printFailure(error);
  exit(FAILURE_STATUS);
});
