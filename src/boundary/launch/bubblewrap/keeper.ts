// The keeper holds the user, network, PID and mount namespaces that a session's commands share. When it dies, with the
// session or by itself, the kernel ends every one of them.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { messageOf } from "../../../base/errors.ts";
import { within } from "../../../base/async.ts";
import { LAUNCHER_ENVIRONMENT } from "../launchers.ts";
import { sealDescriptors } from "../../../os/libc.ts";
import { openProcess, signalProcess } from "../../../os/linux.ts";
import { entryPoint } from "../../../os/locations.ts";
import type { Loopback } from "../../../os/loopback.ts";
import { runLauncher } from "../run-launcher.ts";
import { LAUNCH_TIMEOUT_MS } from "../backend.ts";
import type { Overlay } from "../storage.ts";
import { missingProgram, setupFailure } from "./diagnosis.ts";
import { loopbackOf } from "./keeper-loopback.ts";
import { readStatus } from "./status.ts";

export interface KeeperOptions {
  bwrap: string;
  nsenter: string;
  mount: string | undefined;
  overlays: readonly Overlay[];
  ownNetwork: boolean;
}

function keeperArguments({ overlays, ownNetwork }: KeeperOptions): string[] {
  return [
    ["--unshare-user", "--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/", "--proc", "/proc"],
    ownNetwork ? ["--unshare-net"] : [],
    ...overlays.map(({ lower, upper, work, merged }) => ["--overlay-src", lower, "--overlay", upper, work, merged]),
    ["--chdir", "/", "--json-status-fd", "3", "--", process.execPath, entryPoint("keeper")],
  ].flat();
}

export class Keeper {
  /** The keeper's root folder, as this process reaches it. */
  readonly root: string;
  /** The command line that runs a program inside its namespaces. */
  readonly enter: readonly string[];
  /** None when it shares the host's network. */
  readonly loopback: Loopback | undefined;
  readonly #ended: Promise<unknown>;
  #handle: number | undefined;

  private constructor(child: ChildProcess, pid: number, { nsenter, ownNetwork }: KeeperOptions) {
    this.loopback = ownNetwork ? loopbackOf(child) : undefined;
    this.root = `/proc/${pid}/root`;
    this.enter = [
      nsenter,
      "-t",
      String(pid),
      "-U",
      ...(ownNetwork ? ["-n"] : []),
      "-p",
      "-m",
      "--preserve-credentials",
      "--",
    ];
    this.#handle = openProcess("/proc", pid);
    // The streams close only when the namespace's first process has gone, and with it all the others.
    this.#ended = once(child, "close");
    child.once("exit", () => this.#kill());
  }

  static async start(options: KeeperOptions): Promise<Keeper> {
    sealDescriptors();
    const child = spawn(options.bwrap, keeperArguments(options), {
      cwd: "/",
      env: LAUNCHER_ENVIRONMENT,
      stdio: ["ignore", "ignore", "pipe", "pipe", "ipc"],
      detached: true,
    });
    const [, , stderr, status] = child.stdio as unknown as [null, null, Readable, Readable];
    const { first } = readStatus(status);
    const outcome = await within(
      LAUNCH_TIMEOUT_MS,
      Promise.race([once(child, "message").then(() => first), text(stderr)]).catch(messageOf),
    );
    if (typeof outcome !== "object") {
      if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
      throw setupFailure(
        outcome ?? `${options.bwrap} did not answer within ${LAUNCH_TIMEOUT_MS / 1000} seconds`,
        options.bwrap,
      );
    }
    const keeper = new Keeper(child, outcome.pid, options);
    if (process.getuid?.() === 0) await keeper.#mountFreshProc(options);
    return keeper;
  }

  // For root, bwrap covers parts of /proc, and the kernel then refuses a command its own.
  async #mountFreshProc({ mount, bwrap }: KeeperOptions): Promise<void> {
    const result = mount ? await runLauncher([...this.enter, mount, "-n", "-t", "proc", "proc", "/proc"]) : undefined;
    if (result?.ok) return;
    await this.close();
    throw result ? setupFailure(result.output, bwrap) : missingProgram("mount");
  }

  get closed(): boolean {
    return this.#handle === undefined;
  }

  #kill(): void {
    if (this.#handle === undefined) return;
    signalProcess(this.#handle, "SIGKILL");
    closeSync(this.#handle);
    this.#handle = undefined;
  }

  async close(): Promise<void> {
    this.#kill();
    await this.#ended;
  }
}
