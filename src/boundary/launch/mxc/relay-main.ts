// Runs one request through the MXC SDK, and joins the container to this process's streams. So the SDK's native code
// stays out of the session, and stopping this tree stops the container.
import { readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { messageOf } from "../../../base/errors.ts";
import type { MxcRequest } from "./request.ts";

interface Running {
  standardInput: Writable | null;
  standardOutput: Readable | null;
  standardError: Readable | null;
  input?: Writable;
  output?: Readable;
  wait(): Promise<{ exitCode: number }>;
  dispose(): void;
}

interface Sdk {
  getPlatformSupport(): { isSupported: boolean; reason?: string };
  spawn(request: MxcRequest): Promise<Running>;
  spawnWithPty(request: MxcRequest, options: { size: { rows: number; columns: number } }): Promise<Running>;
}

const [sdkPath = "", requestFile = "", mode] = process.argv.slice(2);

async function run(): Promise<number> {
  const request = JSON.parse(readFileSync(requestFile, "utf8")) as MxcRequest;
  rmSync(requestFile);
  const sdk = createRequire(import.meta.url)(sdkPath) as Sdk;
  const support = mode === "probe" ? sdk.getPlatformSupport() : { isSupported: true, reason: "" };
  if (!support.isSupported) throw new Error(support.reason);
  const { rows, columns } = process.stdout;
  if (mode === "terminal") process.stdin.setRawMode(true);
  const child = await (mode === "terminal"
    ? sdk.spawnWithPty(request, { size: { rows, columns } })
    : sdk.spawn(request));
  const input = mode === "terminal" ? child.input : child.standardInput;
  if (input) process.stdin.pipe(input.on("error", () => {}));
  const outputs = mode === "terminal" ? [child.output] : [child.standardOutput, child.standardError];
  const drained = outputs.map(
    async (stream, index) => stream?.pipe(index === 0 ? process.stdout : process.stderr) && finished(stream),
  );
  const [{ exitCode }] = await Promise.all([child.wait(), Promise.allSettled(drained)]);
  child.dispose();
  return exitCode;
}

void run()
  .catch((error: unknown) => {
    process.stderr.write(`paddock: MXC could not start: ${messageOf(error)}\n`);
    return 125;
  })
  .then((status) => process.stderr.write("", () => process.stdout.write("", () => process.exit(status))));
