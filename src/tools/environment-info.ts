import { availableParallelism, release, totalmem } from "node:os";
import { byteSize } from "../base/text.ts";
import { readSmallFile } from "../os/disk.ts";
import { jsonResult } from "../protocol/results.ts";
import type { Handler } from "./handler.ts";

function distribution(): string | undefined {
  const description = readSmallFile("/etc/os-release")?.toString() ?? "";
  return /^PRETTY_NAME="?([^"\n]*)/m.exec(description)?.[1];
}

export const environmentInfo: Handler<"environment_info"> = async (context) => {
  const { shell, toolchains } = await context.environment();
  context.report({ type: "notice", level: "info", text: "the agent looked at the system and its toolchains" });
  const system = {
    platform: process.platform,
    distribution: distribution(),
    release: release(),
    arch: process.arch,
    cpus: availableParallelism(),
    memory: byteSize(totalmem()),
  };
  return jsonResult({ system, shell, toolchains });
};
