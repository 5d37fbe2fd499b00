// Runs a session's commands in its long-lived sandbox.
//
// On bubblewrap there is one, and its mounts follow the policy. Landlock and Seatbelt cannot change a running sandbox, so
// there a command that needs something else gets a new one, and the old one lasts for as long as its jobs do.
import { Queue } from "../../base/async.ts";
import { messageOf, PaddockError, sessionClosed } from "../../base/errors.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { entryPoint } from "../../os/locations.ts";
import { Pty, type TerminalSize } from "../../os/pty.ts";
import type { Grant } from "../../protocol/grants.ts";
import type { Policy } from "../policy/resolve.ts";
import { keepsChanging, revokedReason, type Backend, type Needs, type ProcessTree, type Program } from "./backend.ts";
import { Init } from "./init.ts";
import type { Limiter } from "./limits/index.ts";
import type { PolicySource } from "./policy-source.ts";

const MAX_ATTEMPTS = 8;

const outdatedReason = (error: unknown): string => `the sandbox could not be brought up to date: ${messageOf(error)}`;

export interface CommandsOptions {
  source: PolicySource;
  launchShared: NonNullable<Backend["launchShared"]>;
  /** Called with each policy that is worked out here. */
  onPolicy(policy: Policy): void;
  onStrays(tree: ProcessTree): void;
  warn(text: string): void;
  limiter: Limiter | undefined;
}

export interface SpawnOptions {
  /** It gets a sandbox of its own, which is kept up to date like the commands'. */
  apart?: boolean;
  /** Called when the sandbox stops the program, for a revoke or a limit, with the reason. */
  onRevoked?: (reason: string) => void;
}

interface Running {
  init: Init;
  /** Every grant that has been in force in it. */
  grants: Set<Grant>;
  /** It is for one of Paddock's own programs, which no command may reach. */
  isApart: boolean;
}

export class Commands {
  readonly #options: CommandsOptions;
  readonly #queue = new Queue();
  #running: Running[] = [];
  #isTightenDue = false;
  #closed = false;

  constructor(options: CommandsOptions) {
    this.#options = options;
  }

  #live(): Running[] {
    return this.#running.filter(({ init }) => init.isAlive);
  }

  /** Call with each policy that a sandbox is given, so that a revoke knows which sandboxes to end. */
  #recordGrants(grants: Set<Grant>): void {
    for (const grant of this.#options.source.grants) grants.add(grant);
  }

  #freshPolicy(): { policy: Policy; disk: DiskSnapshot } {
    const { source } = this.#options;
    const disk = new DiskSnapshot();
    const policy = source.resolve(disk);
    source.watch(disk);
    this.#options.onPolicy(policy);
    return { policy, disk };
  }

  async #launch(needs: Needs, isApart: boolean): Promise<Running> {
    const { source, launchShared } = this.#options;
    const argv = [process.execPath, entryPoint("init")];
    const command = { ...needs, role: "init", argv, file: process.execPath, cwd: "/", env: {} } as const;
    const grants = new Set(source.grants);
    const currentPolicy = (): Policy => {
      this.#recordGrants(grants);
      return source.resolve();
    };
    const init = await Init.start((stdio) => launchShared(currentPolicy, { ...command, stdio }), {
      onJobGone: () => this.#afterJob(),
      onStrays: (tree) => {
        this.#options.limiter?.adopt(tree);
        this.#options.onStrays(tree);
      },
    });
    init.sandbox.onHostMount?.(() => this.tighten().catch((error: unknown) => this.#options.warn(messageOf(error))));
    const running = { init, grants, isApart };
    this.#running = [...this.#running.filter((old) => old.init.isAlive || !old.init.isIdle), running];
    return running;
  }

  /** Whether a sandbox is now all that the policy asks. One that may be looser is ended. */
  async #bringUpToDate({ init, grants }: Running, needs: Needs, mayReplace: boolean): Promise<boolean> {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const { policy, disk } = this.#freshPolicy();
      this.#recordGrants(grants);
      const fit = await init.sandbox.prepare(policy, disk, needs, mayReplace).catch(async (error: unknown) => {
        const reason = outdatedReason(error);
        await init.close(reason);
        if (error instanceof PaddockError) throw error;
        throw new PaddockError("sandbox_setup_failed", `Nothing was run, since ${reason}.`, "Run the command again.");
      });
      if (fit !== "outdated") return fit === "ready";
      await this.#options.source.look();
    }
    if (mayReplace) return false;
    throw keepsChanging("A protected or hidden path");
  }

  async #sandboxFor(needs: Needs, isApart: boolean): Promise<Init> {
    if (this.#closed) throw sessionClosed();
    await this.#options.source.look();
    for (const running of isApart ? [] : this.#live().filter((other) => !other.isApart)) {
      const fits = await this.#bringUpToDate(running, needs, running.init.isIdle).catch((error: unknown) => {
        // One that has ended gives way to a new one.
        if (running.init.isAlive) throw error;
      });
      if (fits) return running.init;
      if (running.init.isIdle) await running.init.close("it was replaced");
    }
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const running = await this.#launch(needs, isApart);
      if (await this.#bringUpToDate(running, needs, false)) return running.init;
      await running.init.close("it was replaced");
    }
    throw keepsChanging("A protected or hidden path");
  }

  /** Starts the sandbox ahead of the first command, which also shows that it can start. */
  async open(needs: Needs): Promise<void> {
    await this.#queue.run(() => this.#launch(needs, false));
  }

  /** `needs` is asked at the last moment, since a grant may have been revoked while the command waited its turn. */
  spawn(program: Program, needs: () => Needs, options: SpawnOptions): Promise<ProcessTree> {
    return this.#queue.run(async () => {
      try {
        const init = await this.#sandboxFor(needs(), options.apart ?? false);
        this.#options.source.setAgentRunning(true);
        const start = (): Promise<ProcessTree> => init.spawn(program, options.onRevoked);
        return await (this.#options.limiter?.launch(init.pid, start, options.onRevoked) ?? start());
      } catch (error) {
        this.#restIfIdle();
        throw error;
      }
    });
  }

  openTerminal(size: TerminalSize): Pty {
    return new Pty(size, this.#live().find(({ isApart }) => !isApart)?.init.sandbox.multiplexer);
  }

  #restIfIdle(): void {
    const kept = this.#live().find(({ isApart }) => !isApart);
    for (const running of this.#live().filter(({ init }) => init.isIdle)) {
      if (running === kept) running.init.sandbox.rest?.();
      else void running.init.close("it was no longer needed");
    }
    this.#options.source.setAgentRunning(this.#running.some(({ init }) => !init.isIdle));
  }

  #afterJob(): Promise<void> {
    return this.#queue.run(async () => {
      this.#restIfIdle();
      try {
        if (!this.#closed && (await this.#options.source.look())) await this.#tighten();
      } catch (error) {
        this.#options.warn(messageOf(error));
      }
    });
  }

  async #tighten(): Promise<void> {
    this.#isTightenDue = false;
    const busy = this.#live().filter(({ init }) => !init.isIdle);
    try {
      const { policy, disk } = this.#freshPolicy();
      for (const { init, grants } of busy.filter((running) => running.init.sandbox.tighten)) {
        this.#recordGrants(grants);
        await init.sandbox.tighten?.(policy, disk);
      }
    } catch (error) {
      const reason = outdatedReason(error);
      await Promise.all(busy.map(({ init }) => init.close(reason)));
      throw error;
    }
  }

  /** Call when the disk has changed under running jobs. */
  tighten(): Promise<void> {
    this.#isTightenDue = true;
    return this.#queue.run(async () => (this.#isTightenDue && !this.#closed ? this.#tighten() : undefined));
  }

  /** Ends each sandbox that has had a grant which is no longer in force, and gives the others the new ones. */
  async applyGrants(needs: Needs): Promise<void> {
    await this.#queue.run(async () => {
      await this.endRevoked();
      for (const running of this.#live().filter(({ init }) => !init.isIdle && init.sandbox.tighten)) {
        await this.#bringUpToDate(running, needs, false).catch((error: unknown) =>
          this.#options.warn(messageOf(error)),
        );
      }
    });
  }

  /** This does not wait its turn. `applyGrants` does it again, for a sandbox that was being started. */
  async endRevoked(): Promise<void> {
    const ending = this.#running.flatMap(({ init, grants }) => {
      const revoked = this.#options.source.firstRevoked(grants);
      return revoked ? [init.close(revokedReason(revoked))] : [];
    });
    await Promise.all(ending);
  }

  async endAll(reason: string): Promise<void> {
    await Promise.all(this.#running.map(({ init }) => init.close(reason)));
  }

  async close(reason: string): Promise<void> {
    this.#closed = true;
    await this.endAll(reason);
    await this.#queue.run(() => this.endAll(reason));
  }
}
