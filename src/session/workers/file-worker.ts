import { messageOf, PaddockError } from "../../base/errors.ts";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import { NO_NEW_NAMES } from "../../boundary/policy/gaps.ts";
import { refusal } from "../../boundary/policy/refusal.ts";
import type { Policy } from "../../boundary/policy/resolve.ts";
import { showsHost } from "../../boundary/policy/rules.ts";
import type { Settings } from "../../boundary/policy/settings.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { entryPoint } from "../../os/locations.ts";
import { FILE_OUTPUTS, type FileInputs, type FileOperation, type FileOutput } from "../../protocol/file-operations.ts";
import { HelperProcess } from "./worker-process.ts";

const WRITES: FileOperation[] = ["write", "edit", "patch"];

/** The session's side of the file worker: starts it on demand, and again whenever the policy has changed. */
export class FileWorker {
  readonly #sandbox: Sandbox;
  readonly #settings: Settings;
  #current: { process: HelperProcess; rules: string } | undefined;

  constructor(sandbox: Sandbox, settings: Settings) {
    this.#settings = settings;
    this.#sandbox = sandbox;
  }

  #process(policy: Policy): HelperProcess {
    const rules = JSON.stringify(policy.rules.sorted());
    if (this.#current?.rules === rules && this.#current.process.alive) return this.#current.process;
    // The old one finishes first, so that there is only ever one writer.
    const retired = this.#current?.process.retire();
    const worker = new HelperProcess("file worker", async (stdio) => {
      await retired;
      return this.#sandbox.spawnHelper({ argv: [process.execPath, entryPoint("file-worker")], stdio });
    });
    const { profile, denyGlobs, masks } = this.#settings;
    worker.send({ rules: policy.rules.sorted(), home: this.#sandbox.host.home, profile, denyGlobs, masks });
    this.#current = { process: worker, rules };
    return worker;
  }

  async #request(policy: Policy, request: object): Promise<unknown> {
    const worker = this.#process(policy);
    try {
      return await worker.request(request);
    } catch (error) {
      // Landlock's rules list the entries of some folders, and those may have changed since the worker started.
      const mayBeStale = this.#sandbox.backend?.name === "landlock" && messageOf(error).startsWith("Permission denied");
      if (!mayBeStale) throw error;
      void worker.retire();
      return this.#process(policy)
        .request(request)
        .catch((again: unknown) => Promise.reject(withLandlockCause(again, this.#sandbox.backend?.notes ?? [])));
    }
  }

  async run<Operation extends FileOperation>(
    operation: Operation,
    input: FileInputs[Operation],
  ): Promise<FileOutput<Operation>> {
    await this.#sandbox.ready();
    // A read need not wait for a scan, since the worker matches the wildcards in `deny` itself. It cannot mask a file.
    const needsScan = WRITES.includes(operation) || this.#settings.masks.length > 0;
    const policy = needsScan ? await this.#sandbox.scannedPolicy() : this.#sandbox.policy();
    try {
      const output = await this.#request(policy, { operation, input });
      // The checker cannot tie the schema that `operation` picks to its output type.
      return FILE_OUTPUTS[operation].parse(output) as FileOutput<Operation>;
    } catch (error) {
      throw error instanceof PaddockError && error.code === "not_found"
        ? (hiddenFromSandbox(policy, input.path) ?? error)
        : error;
    }
  }
}

/** The host may have a file that the sandbox's private /tmp lacks. */
function hiddenFromSandbox({ rules }: Policy, name: string): PaddockError | undefined {
  const host = new DiskSnapshot();
  const path = host.realPath(name);
  const rule = rules.ruleFor(path);
  return !showsHost(rule) && host.stats(path) ? refusal("read", path, rule) : undefined;
}

/** Landlock refuses with the same error as a file's own mode does. */
function withLandlockCause(error: unknown, notes: readonly string[]): unknown {
  const cause = notes.find((note) => note.startsWith(NO_NEW_NAMES));
  if (!cause || !(error instanceof PaddockError) || error.code !== "io_error") return error;
  return new PaddockError(error.code, error.message, `${cause} Or else: ${error.hint}`);
}
