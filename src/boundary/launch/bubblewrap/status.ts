import type { Readable } from "node:stream";
import { deferred } from "../../../base/async.ts";
import { readMessages, trusted } from "../../../base/channel.ts";

interface StatusLine {
  "child-pid"?: number;
  "pid-namespace"?: number;
  "exit-code"?: number;
}

export interface FirstProcess {
  pid: number;
  namespace: number;
}

export interface Status {
  /** The first process of the new PID namespace. Undefined when bwrap failed before it had one. */
  first: Promise<FirstProcess | undefined>;
  /** Undefined when the program never started: that tells a setup failure from the program's own exit 1. */
  exitCode: Promise<number | undefined>;
}

/** Reads `--json-status-fd`. Only bwrap's outer process holds it, so the sandbox cannot write to it. */
export function readStatus(stream: Readable): Status {
  const first = deferred<FirstProcess | undefined>();
  const exitCode = deferred<number | undefined>();
  readMessages(stream, trusted<StatusLine>(), (line) => {
    if (line["child-pid"] !== undefined)
      first.resolve({ pid: line["child-pid"], namespace: line["pid-namespace"] ?? 0 });
    if (line["exit-code"] !== undefined) exitCode.resolve(line["exit-code"]);
  });
  stream.on("close", () => {
    first.resolve(undefined);
    exitCode.resolve(undefined);
  });
  return { first: first.promise, exitCode: exitCode.promise };
}
