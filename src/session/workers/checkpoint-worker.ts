import type { HelperRequest, Sandbox } from "../../boundary/launch/sandbox.ts";
import type { Store } from "../../history/store.ts";
import { entryPoint } from "../../os/locations.ts";
import {
  CHECKPOINT_REPLIES,
  type CheckpointReplies,
  type CheckpointRequest,
  type OpenRequest,
} from "../../protocol/checkpoints.ts";
import { HelperProcess } from "./worker-process.ts";

const DEADLINE_MS = 10 * 60_000;

/** The checkpoint worker in the sandbox, which alone there can also write a project's history. */
export class CheckpointWorker {
  readonly #process: HelperProcess;

  constructor(
    sandbox: Sandbox,
    store: Store,
    rights: Pick<HelperRequest, "restores" | "moves" | "opens" | "outlivesGrants">,
  ) {
    const argv = [process.execPath, entryPoint("checkpoint-worker")];
    this.#process = new HelperProcess("checkpoint worker", (stdio) =>
      sandbox.spawnHelper({ ...rights, argv, stdio, store: store.folder }),
    );
    this.#process.send({ operation: "open", store: store.folder, project: store.project } satisfies OpenRequest);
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
