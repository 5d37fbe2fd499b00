import { settles } from "../../base/async.ts";
import { toBytes } from "../../base/bytes.ts";
import { failureOf } from "../../base/errors.ts";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import { isInGitFolder } from "../../boundary/policy/git.ts";
import { isTooBroad } from "../../boundary/policy/resolve.ts";
import { denyingEntry, type Settings } from "../../boundary/policy/settings.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { isWithin } from "../../os/paths.ts";
import type { Denies, SnapshotPage } from "../../protocol/checkpoints.ts";
import { CheckpointWorker } from "../workers/checkpoint-worker.ts";
import { WorkerEndedError } from "../workers/worker-process.ts";
import { addHidden, configuredDenies } from "./denies.ts";

// Past this, calls go ahead unrecorded: they must answer within their own time.
const FIRST_SNAPSHOT_WAIT_MS = 20_000;
const RETRY_MS = 60_000;

interface Tracked {
  /** None for a root that is left out. */
  worker?: CheckpointWorker;
  first?: Promise<unknown>;
  since: number;
  denies: Denies;
  retryAt?: number;
}

/** One tracking worker for each writable root. A failure is told, and fails nothing else. */
export class TrackedRoots {
  readonly #sandbox: Sandbox;
  readonly #settings: Settings;
  readonly #objects: () => string;
  readonly #tell: (level: "info" | "warning", text: string) => void;
  readonly #tracked = new Map<string, Tracked>();

  constructor(
    sandbox: Sandbox,
    settings: Settings,
    objects: () => string,
    tell: (level: "info" | "warning", text: string) => void,
  ) {
    this.#sandbox = sandbox;
    this.#settings = settings;
    this.#objects = objects;
    this.#tell = tell;
  }

  get roots(): string[] {
    return [...this.#tracked].flatMap(([root, { worker }]) => (worker ? [root] : []));
  }

  /** A worker that is past its first snapshot, and so can answer at once. */
  idleWorker(): CheckpointWorker | undefined {
    return [...this.#tracked.values()].find(({ worker, first }) => worker?.alive && !first)?.worker;
  }

  #fail(root: string, tracked: Tracked, error: unknown): void {
    const { code, message } = failureOf(error);
    if (code !== "sandbox_setup_failed")
      this.#tell("warning", `A checkpoint of ${root} failed, so its latest changes cannot be undone. ${message}`);
    void tracked.worker?.close();
    tracked.worker = undefined;
    // A worker that died is started again at once; a cause that lasts is not tried on every call.
    if (error instanceof WorkerEndedError || code === "sandbox_setup_failed") tracked.retryAt = Date.now();
    else if (code !== "too_large") tracked.retryAt = Date.now() + RETRY_MS;
  }

  #tellNotes({ notes }: SnapshotPage): void {
    for (const note of notes) this.#tell("info", note);
  }

  async #takeFirst(root: string, tracked: Tracked): Promise<void> {
    const exclude = this.roots.map(toBytes);
    const objects = this.#objects();
    const { denies } = tracked;
    addHidden(denies, this.#sandbox.policy().rules, root);
    tracked.worker = new CheckpointWorker(this.#sandbox, objects, "track");
    const page = await tracked.worker.request({ operation: "track", root: toBytes(root), exclude, objects, denies });
    this.#tellNotes(page);
  }

  async #takeNext(root: string, { worker, denies }: Tracked, receive: (page: SnapshotPage) => void): Promise<void> {
    if (!worker || (await worker.request({ operation: "is_unchanged" }))) return;
    addHidden(denies, this.#sandbox.policy().rules, root);
    let page = await worker.request({ operation: "snapshot", denies });
    this.#tellNotes(page);
    receive(page);
    while (page.more) {
      page = await worker.request({ operation: "next_page" });
      receive(page);
    }
  }

  #track(root: string): Tracked {
    const tracked: Tracked = { since: Date.now(), denies: configuredDenies(this.#settings, root) };
    const disk = new DiskSnapshot();
    const isInGit = isInGitFolder(disk, root, this.#sandbox.host.workspace);
    if (isWithin(root, "/dev") || isInGit) return tracked;
    if (isTooBroad(root, this.#sandbox.host.home)) {
      this.#tell("info", `Checkpoints skip ${root}: it holds your home folder.`);
      return tracked;
    }
    tracked.first = this.#takeFirst(root, tracked)
      .catch((error: unknown) => this.#fail(root, tracked, error))
      .then(() => (tracked.first = undefined));
    return tracked;
  }

  /** Whether the worker of a folder above sees all of a root. */
  #isCovered(root: string): boolean {
    return [...this.#tracked].some(
      ([other, { worker, denies }]) => worker && isWithin(root, other) && denyingEntry(denies, root) === undefined,
    );
  }

  /** Follows the sandbox's writable roots as they are now. */
  update(): void {
    const writable = this.#sandbox.writableRoots();
    for (const [root, { worker, retryAt = Infinity }] of this.#tracked) {
      if (writable.includes(root) && retryAt > Date.now()) continue;
      void worker?.close();
      this.#tracked.delete(root);
    }
    for (const root of writable) {
      if (!this.#tracked.has(root) && !this.#isCovered(root)) this.#tracked.set(root, this.#track(root));
    }
  }

  /** Hands `receive` what has changed since the last snapshot. No path comes twice, since roots do not overlap. */
  async snapshot(receive: (page: SnapshotPage) => void): Promise<void> {
    this.update();
    const all = [...this.#tracked].map(async ([root, tracked]) => {
      if (tracked.first && !(await settles(tracked.since + FIRST_SNAPSHOT_WAIT_MS - Date.now(), tracked.first))) {
        this.#tell("warning", `The first snapshot of ${root} is still being taken, so this step cannot be undone.`);
      } else {
        await this.#takeNext(root, tracked, receive).catch((error: unknown) => this.#fail(root, tracked, error));
      }
    });
    await Promise.all(all);
  }
}
