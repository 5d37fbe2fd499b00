import { delimiter } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { settles } from "../../base/async.ts";
import { parseJson } from "../../base/json.ts";
import { trustedFolders } from "../../boundary/launch/launchers.ts";
import { entryPoint } from "../../os/locations.ts";
import { closeChildEnds, readEnd } from "../../os/pipes.ts";
import type { SessionParts } from "../parts.ts";

const DEADLINE_MS = 20_000;
const MAX_OUTPUT_CHUNKS = 16;

const toolchainsSchema = z.record(z.string().max(20), z.string().max(40)).catch({});

/** The versions of the compilers and runtimes that commands will find, by name. */
export async function findToolchains({ sandbox, cwd, home, inherited }: SessionParts): Promise<Record<string, string>> {
  // With no sandbox, nothing of the agent's may run unasked.
  const unconfined = sandbox.backend?.name === "none";
  const trustedPath = trustedFolders(inherited.PATH, sandbox.writableRoots()).join(delimiter);
  const output = readEnd();
  const errors = readEnd();
  const printed = text(output.stream.take(MAX_OUTPUT_CHUNKS));
  errors.stream.resume();
  const tree = await sandbox
    .spawn({
      argv: [process.execPath, entryPoint("toolchains")],
      cwd: unconfined ? home : cwd,
      env: unconfined ? { PATH: trustedPath } : undefined,
      stdio: ["ignore", output.childFd, errors.childFd],
    })
    .finally(() => closeChildEnds([output, errors]));
  await settles(DEADLINE_MS, tree.exited);
  await tree.stop();
  return toolchainsSchema.parse(parseJson(await printed));
}
