import type { Sandbox } from "../../boundary/launch/sandbox.ts";
import { entryPoint } from "../../os/locations.ts";
import { CHECKPOINT_REPLIES, type CheckpointReplies, type CheckpointRequest } from "../../protocol/checkpoints.ts";
import { HelperProcess } from "./worker-process.ts";

const DEADLINE_MS = 10 * 60_000;

/** The checkpoint worker in the sandbox, which alone can also write the folder `objects`. */
export class CheckpointWorker {
  readonly #process: HelperProcess;

  constructor(sandbox: Sandbox, objects: string, role: "track" | "restore") {
    const argv = [process.execPath, entryPoint("checkpoint-worker")];
    this.#process = new HelperProcess("checkpoint worker", (stdio) =>
      sandbox.spawnHelper({
        argv,
        stdio,
        store: objects,
        restores: role === "restore",
        outlivesGrants: role === "track",
      }),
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
