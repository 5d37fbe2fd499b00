import { basename } from "node:path";
import { isGitFolder } from "../../boundary/policy/git.ts";
import { ancestorsOf } from "../../os/paths.ts";
import type { RuleSet } from "../../boundary/policy/rules.ts";
import { CHECKPOINT_REPLIES, type CheckpointReplies, type CheckpointRequest } from "../../protocol/checkpoints.ts";
import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { entryPoint } from "../../os/locations.ts";
import { HelperProcess } from "./worker-process.ts";

const DEADLINE_MS = 10 * 60_000;

/** A restore may take back what appeared under a protected name. No repository's own data is ever written. */
function unprotect(rules: RuleSet): void {
  const disk = new DiskSnapshot();
  for (const { path, reason } of rules.sorted()) {
    const inRepository = [path, ...ancestorsOf(path)].some(
      (part) => basename(part) === ".git" || isGitFolder(disk, part),
    );
    if (reason === "protected" && !inRepository) rules.delete(path);
  }
}

/** The checkpoint worker in the sandbox, which alone can also write the folder `objects`. */
export class CheckpointWorker {
  readonly #process: HelperProcess;

  constructor(sandbox: Sandbox, objects: string, role: "track" | "restore") {
    const adjust = (rules: RuleSet): void => {
      rules.set({
        path: objects,
        kind: "directory",
        access: "read_write",
        reason: "private",
        standIn: { source: objects, seeded: false },
      });
      if (role === "restore") unprotect(rules);
    };
    const argv = [process.execPath, entryPoint("checkpoint-worker")];
    this.#process = new HelperProcess("checkpoint worker", (stdio) =>
      sandbox.spawnHelper({ argv, stdio, adjust, outlivesGrants: role === "track" }),
    );
  }

  get alive(): boolean {
    return this.#process.alive;
  }

  async request<Request extends CheckpointRequest>(request: Request): Promise<CheckpointReplies[Request["operation"]]> {
    const reply = await this.#process.request(request, DEADLINE_MS);
    // The checker cannot tie the schema that `operation` picks to its output type.
    return CHECKPOINT_REPLIES[request.operation].parse(reply) as CheckpointReplies[Request["operation"]];
  }

  close(): Promise<void> {
    return this.#process.retire();
  }
}
