// A session's own user, mount and network namespaces. Its sandboxes are made inside them, and so share a loopback and
// the overlays on the caches. A shell that only waits holds them open.
//
// The person is root in this user namespace. So the keeper, which enters it, may change the mounts of the sandboxes
// below, and nothing of the host's.
import { within } from "../../../base/async.ts";
import { closeChildEnds, readEnd, tailOf, writeEnd } from "../../../os/pipes.ts";
import { spawnChild, type SpawnedChild } from "../../../os/spawn.ts";
import { LAUNCH_TIMEOUT_MS } from "../backend.ts";
import { LAUNCHER_ENVIRONMENT } from "../launchers.ts";
import type { Overlay } from "../storage.ts";
import { noAnswer, setupFailure } from "./diagnosis.ts";

export interface NamespaceOptions {
  bwrap: string;
  nsenter: string;
  shell: string;
  overlays: readonly Overlay[];
  hasLoopback: boolean;
}

function holderArguments({ bwrap, shell, overlays, hasLoopback }: NamespaceOptions): string[] {
  return [
    [bwrap, "--unshare-user", "--uid", "0", "--gid", "0", "--die-with-parent", "--dev-bind", "/", "/"],
    hasLoopback ? ["--unshare-net"] : [],
    ...overlays.map(({ lower, upper, work, merged }) => ["--overlay-src", lower, "--overlay", upper, work, merged]),
    ["--chdir", "/", "--", shell, "-c", "echo $$; read line"],
  ].flat();
}

export class Namespaces {
  /** Their root folder, as this process reaches it. */
  readonly root: string;
  /** The command line that runs a program inside them. */
  readonly enter: readonly string[];
  /** False when they share the host's network. */
  readonly hasLoopback: boolean;
  readonly ended: Promise<unknown>;
  readonly #holder: SpawnedChild;

  private constructor(holder: SpawnedChild, pid: number, { nsenter, hasLoopback }: NamespaceOptions) {
    this.root = `/proc/${pid}/root`;
    const kinds = ["--user", "--mount", ...(hasLoopback ? ["--net"] : [])];
    this.enter = [nsenter, "--target", String(pid), ...kinds, "--preserve-credentials", "--"];
    this.hasLoopback = hasLoopback;
    this.ended = holder.exited;
    this.#holder = holder;
  }

  static async open(options: NamespaceOptions): Promise<Namespaces> {
    const { bwrap } = options;
    const [input, output, errors] = [writeEnd(), readEnd(), readEnd()];
    const complaint = tailOf(errors.stream);
    const printedPid = new Promise<number>((resolve) => {
      output.stream.once("data", (line: Buffer) => resolve(parseInt(line.toString())));
      output.stream.once("close", () => resolve(NaN));
    });
    const stdio = [input.childFd, output.childFd, errors.childFd];
    const holder = spawnChild({ file: bwrap, argv: holderArguments(options), env: LAUNCHER_ENVIRONMENT, stdio });
    closeChildEnds([input, output, errors]);
    void holder.exited.then(() => input.stream.destroy());

    const pid = await within(LAUNCH_TIMEOUT_MS, printedPid);
    if (pid) return new Namespaces(holder, pid, options);
    if (pid === undefined) holder.kill();
    throw pid === undefined ? noAnswer(bwrap) : setupFailure(await complaint, bwrap);
  }

  async close(): Promise<void> {
    this.#holder.kill();
    await this.ended;
  }
}
