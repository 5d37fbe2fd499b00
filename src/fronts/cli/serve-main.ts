// `paddock serve` faces the network, so it is built apart, and loads each library from node_modules, where a user can
// patch it. It has its own copy of the error class, and so prints its own failures.
import type { ConfigFlags } from "../../boundary/authority/load-config.ts";
import { exit, FAILURE_STATUS, printFailure } from "./exit.ts";
import { serve, type ServeFlags } from "./serve.ts";

export async function serveAndExit(options: ServeFlags, flags: ConfigFlags): Promise<void> {
  try {
    exit(await serve(options, flags));
  } catch (error) {
    printFailure(error);
    exit(FAILURE_STATUS);
  }
}
