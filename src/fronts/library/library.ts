// `import { sandbox } from "paddock-mcp"`
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { mergeLayers } from "../../boundary/policy/config/layers.ts";
import { parseConfig } from "../../boundary/policy/config/parse.ts";
import { toSettings } from "../../boundary/policy/config/to-settings.ts";
import { EXPLAINED_BYTES } from "../../explain/outcome.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { checkFolder } from "../../os/find-program.ts";
import { sealDescriptors } from "../../os/libc.ts";
import { findLocations } from "../../os/locations.ts";
import { closeChildEnds, readEnd, writeEnd } from "../../os/pipes.ts";
import { confine } from "../../session/standalone.ts";
import type { OpenSandbox, Sandbox } from "./api.ts";

/** JSON would make null of NaN, and null switches a limit off. */
const spellNonFinite = (_: string, value: unknown): unknown =>
  typeof value === "number" && !Number.isFinite(value) ? String(value) : value;

export const sandbox: OpenSandbox = async ({ cwd: folder = ".", ...policy } = {}) => {
  const [locations, disk, source] = [findLocations(), new DiskSnapshot(), "the policy"];
  const workspace = checkFolder(disk, resolve(folder));
  const values = mergeLayers([
    { source, config: parseConfig(JSON.stringify(policy, spellNonFinite), source, ["sandbox"]) },
  ]);
  const settings = toSettings(values, "sandbox", { cwd: workspace, home: locations.home }, disk);
  const warn = (warning: string): void => process.emitWarning(warning, "PaddockWarning");
  const confinement = await confine({ settings, workspace, locations, inherited: { ...process.env }, warn });
  const { name: backend, gaps } = await confinement.sandbox.ready();

  const spawn: Sandbox["spawn"] = async (argv, { cwd = ".", env } = {}) => {
    // The program around this library may have leaked some.
    if (process.platform !== "win32") sealDescriptors();
    const ends = [writeEnd(), readEnd(), readEnd()] as const;
    const [input, output, errors] = ends;
    const stdio = [input.childFd, output.childFd, errors.childFd] as const;
    let note: string | undefined;
    const onRevoked = (reason: string): void => void (note ??= reason);
    const tree = await confinement.sandbox
      .spawn({ argv, cwd: resolve(workspace, cwd), env, stdio, onRevoked })
      .finally(() => closeChildEnds(ends))
      .catch((error: unknown) => {
        for (const { stream } of ends) stream.destroy();
        throw error;
      });
    input.stream.on("finish", () => input.stream.destroy());
    void tree.gone.then(() => input.stream.destroy());
    const exited = tree.exited.then((exit) => (exit.started ? exit.code : Promise.reject(exit.explain(""))));
    // A caller who never asks for the status is not taken down by it.
    exited.catch(() => {});
    return {
      stdin: input.stream,
      stdout: output.stream,
      stderr: errors.stream,
      exited,
      get note() {
        return note;
      },
      kill: (signal = "SIGTERM") => tree.signal(signal, "program"),
      stop: () => tree.stop(),
    };
  };

  const run: Sandbox["run"] = async (argv, options = {}) => {
    const child = await spawn(argv, options);
    const explain = confinement.observe();
    child.stdin.end(options.stdin ?? "");
    const [exitCode, stdout, stderr] = await Promise.all([
      child.exited.finally(() => child.stop()),
      text(child.stdout),
      text(child.stderr),
    ]);
    const tails = { stdout: stdout.slice(-EXPLAINED_BYTES), stderr: stderr.slice(-EXPLAINED_BYTES) };
    const { denied } = explain({
      script: argv.join(" "),
      cwd: resolve(workspace, options.cwd ?? "."),
      ...tails,
      failed: exitCode !== 0,
    });
    const result = { exitCode, stdout, stderr, denied: denied.map(({ kind, target }) => ({ kind, target })) };
    return child.note === undefined ? result : { ...result, note: child.note };
  };

  return { backend, gaps, spawn, run, close: () => confinement.close() };
};
