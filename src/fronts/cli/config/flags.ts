import { Option, type Command } from "commander";
import { PaddockError } from "../../../base/errors.ts";
import type { ConfigFlags } from "../../../boundary/authority/load-config.ts";

export const append = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function withConfigOptions(command: Command): Command {
  return command
    .option("-c <key=value>", "set a configuration key to a YAML value", append)
    .option("--writable-root <dir>", "make a folder writable", append)
    .addOption(
      new Option("--config-file <file>", "read this file in place of your own and the project's").conflicts(
        "configEnv",
      ),
    )
    .option("--config-env <var>", "read this variable in place of your own and the project's files")
    .option("--no-config", "skip your own and the project's configuration files");
}

export function configFlagsOf(command: Command): ConfigFlags {
  const {
    c = [],
    writableRoot = [],
    configFile,
    configEnv,
    config,
  } = command.opts<{
    c?: string[];
    writableRoot?: string[];
    configFile?: string;
    configEnv?: string;
    config: boolean;
  }>();
  if (writableRoot.includes(""))
    throw new PaddockError("invalid_argument", "--writable-root is empty", "A shell variable may be unset.");
  return { overrides: c, writableRoots: writableRoot, configFile, configEnv, noConfig: !config };
}

export function hasConfigFlags({ overrides, writableRoots, configFile, configEnv, noConfig }: ConfigFlags): boolean {
  return overrides.length + writableRoots.length > 0 || configFile !== undefined || configEnv !== undefined || noConfig;
}

/** For a command that opens no session of its own. */
export function refuseConfigFlags(flags: ConfigFlags): void {
  if (hasConfigFlags(flags))
    throw new PaddockError(
      "invalid_argument",
      "Configuration options need --root.",
      "A running session keeps the configuration that it was started with.",
    );
}
