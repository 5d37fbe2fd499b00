import { availableParallelism, release, totalmem } from "node:os";
import { delimiter } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { parseJson } from "../base/json.ts";
import { jsonResult } from "../protocol/results.ts";
import { byteSize } from "../base/text.ts";
import type { Session } from "../session/session.ts";
import { settles } from "../base/async.ts";
import { readSmallFile } from "../os/disk.ts";
import { trustedFolders } from "../boundary/launch/launchers.ts";
import { entryPoint } from "../os/locations.ts";
import { closeChildEnds, readEnd } from "../os/pipes.ts";
import { shellOf } from "./commands/spec.ts";
import type { Handler } from "./handler.ts";

const toolchainsSchema = z.record(z.string().max(20), z.string().max(40)).catch({});

async function findToolchains({ sandbox, cwd, home, inherited }: Session): Promise<Record<string, string>> {
  // With no sandbox, nothing of the agent's may run unasked.
  const bare = sandbox.backend?.name === "none";
  const env = bare ? { PATH: trustedFolders(inherited.PATH, sandbox.writableRoots()).join(delimiter) } : undefined;
  const [output, errors] = [readEnd(), readEnd()];
  const printed = text(output.stream.take(16));
  errors.stream.resume();
  const tree = await sandbox
    .spawn({
      argv: [process.execPath, entryPoint("toolchains")],
      cwd: bare ? home : cwd,
      env,
      stdio: ["ignore", output.childFd, errors.childFd],
    })
    .finally(() => closeChildEnds([output, errors]));
  await settles(20_000, tree.exited);
  await tree.stop();
  return toolchainsSchema.parse(parseJson(await printed));
}

export const environmentInfo: Handler<"environment_info"> = async (session) => {
  await session.ready();
  const distribution = /^PRETTY_NAME="?([^"\n]*)/m.exec(readSmallFile("/etc/os-release")?.toString() ?? "")?.[1];
  session.timeline.emit({ type: "notice", level: "info", text: "the agent looked at the system and its toolchains" });
  return jsonResult({
    system: {
      platform: process.platform,
      distribution,
      release: release(),
      arch: process.arch,
      cpus: availableParallelism(),
      memory: byteSize(totalmem()),
    },
    shell: shellOf(session)[0],
    toolchains: await findToolchains(session),
  });
};
