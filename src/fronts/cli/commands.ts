// Runs the command that the arguments name.
import { CommanderError } from "commander";
import { exit, FAILURE_STATUS, printFailure, refuseDebugger } from "./exit.ts";
import { program, withDefaultCommand } from "./program.ts";

refuseDebugger();
program.parseAsync(withDefaultCommand(process.argv.slice(2)), { from: "user" }).catch((error: unknown) => {
  if (!(error instanceof CommanderError)) printFailure(error);
  exit(error instanceof CommanderError && error.exitCode === 0 ? 0 : FAILURE_STATUS);
});
