// The session's side of the keeper: a process outside the sandbox that adds mounts to it, and opens sockets on its
// loopback. It takes orders from the session alone, and reads nothing that the agent wrote.
import { spawn, type ChildProcess } from "node:child_process";
import type { Server, Socket } from "node:net";
import { counter, Requests } from "../../../base/requests.ts";
import { sealDescriptors } from "../../../os/libc.ts";
import { entryPoint } from "../../../os/locations.ts";
import type { Loopback } from "../../../os/loopback.ts";
import { tailOf } from "../../../os/pipes.ts";
import { LAUNCH_TIMEOUT_MS } from "../backend.ts";
import { LAUNCHER_ENVIRONMENT } from "../launchers.ts";
import { setupFailure } from "./diagnosis.ts";
import type { Namespaces } from "./namespaces.ts";
import type { Mount } from "./plan.ts";
import type { FirstProcess } from "./tree.ts";

export interface AttachOrder {
  sandbox: FirstProcess;
  /** None of them is of the type `data` or `ignored_folder`. The `target` of a redirect is the very link to mount. */
  trees: Mount[][];
  /** Mount points to make read-only in place. */
  readOnly: string[];
  /** An empty folder that no sandbox sees. */
  stage: string;
}

export type KeeperRequest = { action: "listen" | "connect"; port: number } | ({ action: "attach" } & AttachOrder);

export interface KeeperReply {
  id: number;
  error?: { code: string | undefined; message: string };
  /** For each tree, whether it is attached. One is not when the disk has changed since its plan. */
  attached?: boolean[];
}

export class Keeper {
  readonly ended: Promise<unknown>;
  readonly #child: ChildProcess;
  readonly #requests = new Requests<unknown>(counter());

  constructor({ enter }: Namespaces) {
    const [nsenter = "", ...options] = enter;
    sealDescriptors();
    this.#child = spawn(nsenter, [...options, process.execPath, entryPoint("keeper")], {
      cwd: "/",
      env: LAUNCHER_ENVIRONMENT,
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      detached: true,
    });
    this.#child.on("message", ({ id, error, attached }: KeeperReply, handle) => {
      if (error) this.#requests.reject(id, Object.assign(new Error(error.message), { code: error.code }));
      else this.#requests.resolve(id, attached ?? handle);
    });
    const complaint = this.#child.stderr ? tailOf(this.#child.stderr) : Promise.resolve("");
    this.ended = new Promise((resolve) => this.#child.on("error", resolve).on("exit", resolve));
    void this.ended.then(async () => this.#requests.close(setupFailure(await complaint, nsenter)));
  }

  async #request<Reply>(request: KeeperRequest): Promise<Reply> {
    // A failed write is followed by the keeper's end, which fails the request.
    const transmit = (id: number): void => void this.#child.send({ id, ...request }, () => {});
    const reply = await this.#requests.send(transmit, { deadlineMs: LAUNCH_TIMEOUT_MS });
    if (reply === undefined) throw Object.assign(new Error("The connection was reset."), { code: "ECONNRESET" });
    return reply as Reply;
  }

  /** Sockets are handed over, so no traffic passes through the keeper. */
  readonly loopback: Loopback = {
    isPrivate: true,
    listen: (port) => this.#request<Server>({ action: "listen", port }),
    connect: async (port) =>
      Object.assign(await this.#request<Socket>({ action: "connect", port }), { allowHalfOpen: true }),
  };

  attach(order: AttachOrder): Promise<boolean[]> {
    return this.#request({ action: "attach", ...order });
  }

  async close(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.ended;
  }
}
