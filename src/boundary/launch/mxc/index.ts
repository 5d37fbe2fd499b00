import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { PaddockError } from "../../../base/errors.ts";
import { commandLine } from "../../../base/text.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { entryPoint, installFolder } from "../../../os/locations.ts";
import { compileFilter } from "../../../os/seccomp.ts";
import { windowsCommand } from "../../../os/windows/command-line.ts";
import { withWindowsDefaults } from "../../../os/windows/paths.ts";
import { isPathGrant } from "../../../protocol/grants.ts";
import { definedVariables } from "../../policy/environment.ts";
import type { Backend, BackendContext, Command } from "../backend.ts";
import { spawnDirect } from "../direct/index.ts";
import { orderFor, type LaunchOrder } from "../direct/messages.ts";
import { LAUNCHER_ENVIRONMENT } from "../launchers.ts";
import { seccompRules } from "../seccomp.ts";
import { planMxc, type MxcCommand } from "./request.ts";
import { probeWindowsHost } from "./windows-host.ts";

const SDK = "@microsoft/mxc-sdk";

function findSdk(): string {
  const refuse = (cause: string): PaddockError =>
    new PaddockError(
      "sandbox_setup_failed",
      `The mxc backend ${cause}.`,
      `Use Node 24 or later, and install ${SDK} beside Paddock.`,
    );
  if (parseInt(process.versions.node) < 24) throw refuse(`cannot run on Node ${process.versions.node}`);
  const disk = new DiskSnapshot();
  const folders = createRequire(import.meta.url).resolve.paths(SDK) ?? [];
  const entry = folders
    .map((folder) => join(folder, SDK, "dist/v1/index.js"))
    .find((path) => disk.stats(disk.realPath(path)));
  if (!entry) throw refuse(`needs the package ${SDK}, which is not installed`);
  return entry;
}

/** MXC on Linux leaves root its capabilities, and filters no system call. Paddock's launcher does both, inside. */
function onLinux(command: Command): Pick<MxcCommand, "line" | "env" | "readable"> {
  const order: LaunchOrder = {
    ...orderFor(command),
    inSession: true,
    seccomp: compileFilter(seccompRules("none")).toString("base64"),
  };
  const disk = new DiskSnapshot();
  const top = disk.list("/").map((name) => `/${name}`);
  return {
    // JSON has no line break, so nothing in it can end the here-document.
    line: `exec ${commandLine([process.execPath, entryPoint("launcher")])} 3 3<<'END'\n${JSON.stringify(order)}\nEND`,
    env: LAUNCHER_ENVIRONMENT,
    readable: top.filter((path) => disk.entry(path).kind === "directory" && !["/dev", "/proc", "/tmp"].includes(path)),
  };
}

/** Opening a whole drive can mean rewriting its access lists, so only what programs need is listed. */
function onWindows({ argv, file, env: given }: Command): Pick<MxcCommand, "line" | "env" | "readable"> {
  // The container inherits nothing, and Node does not start without SYSTEMROOT.
  const env = withWindowsDefaults(given, process.env);
  const disk = new DiskSnapshot();
  const { program, line } = windowsCommand(file, argv, env);
  const folders = [...(env.PATH ?? "").split(delimiter), dirname(program), dirname(process.execPath), installFolder()];
  return {
    line,
    env,
    readable: folders.filter((folder) => isAbsolute(folder) && disk.entry(folder).kind === "directory"),
  };
}

export async function openMxc({ storage, hasWritableRoot, trust }: BackendContext): Promise<Backend> {
  const sdk = findSdk();
  const sdkFolder = join(sdk, "../../..");
  trust(sdkFolder);
  const isWindows = process.platform === "win32";
  const windows = isWindows ? await probeWindowsHost(join(sdkFolder, "bin", process.arch)) : undefined;
  let probed = false;
  return {
    name: "mxc",
    gaps: [
      ...(hasWritableRoot ? (["protected_paths"] as const) : []),
      ...(isWindows ? (["host_sockets"] as const) : []),
    ],
    notes: [
      "On MXC there is no proxy, commands do not share a loopback, and background processes end with their command.",
      ...(windows?.notes ?? []),
    ],
    layout: storage.layout("none", ""),
    closed: false,
    loopback: undefined,
    needsCanary: true,
    whyNot: (grant) =>
      isPathGrant(grant) && grant.kind !== "socket"
        ? undefined
        : "the mxc backend has no proxy; `sandbox.network: enabled` opens the whole network",
    launch(currentPolicy, command) {
      const { rules } = currentPolicy();
      const { cwd, stdio, terminal, network } = command;
      const request = planMxc(rules, {
        ...(isWindows ? onWindows(command) : onLinux(command)),
        cwd,
        openNetwork: network === "open",
        windows,
      });
      const requestFile = join(storage.ownFolder("requests"), randomUUID());
      writeFileSync(requestFile, JSON.stringify(request), { mode: 0o600 });
      const argv = [
        process.execPath,
        entryPoint("mxc-relay"),
        sdk,
        requestFile,
        terminal ? "terminal" : probed ? "pipes" : "probe",
      ];
      probed = true;
      const env = isWindows
        ? definedVariables({ ...process.env, NODE_OPTIONS: undefined, ...LAUNCHER_ENVIRONMENT })
        : LAUNCHER_ENVIRONMENT;
      return spawnDirect({ argv, file: process.execPath, cwd: dirname(process.execPath), env, stdio, terminal });
    },
    describe({ rules }, { network }) {
      const { filesystem } = planMxc(rules, {
        line: "",
        cwd: "",
        env: {},
        readable: [],
        openNetwork: network === "open",
      });
      return Object.entries(filesystem).flatMap(([type, paths]) => paths.map((path) => ({ type, path })));
    },
  };
}
