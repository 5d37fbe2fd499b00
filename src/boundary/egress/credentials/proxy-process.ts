// The session's side of the credential proxy.
import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { counter, Requests } from "../../../base/requests.ts";
import { sealDescriptors } from "../../../os/libc.ts";
import { entryPoint } from "../../../os/locations.ts";
import type { Detached } from "../../../os/sockets.ts";
import { LAUNCH_TIMEOUT_MS } from "../../launch/backend.ts";
import { LAUNCHER_ENVIRONMENT } from "../../launch/launchers.ts";
import type { HostRules } from "../../policy/hosts.ts";
import type { ConnectionOrder, FromProxy, Order, Reporter, ToProxy } from "./messages.ts";

export class ProxyProcess {
  readonly ended: Promise<unknown>;
  readonly #child: ChildProcess;
  readonly #reporter: Reporter;
  readonly #requests = new Requests<string | undefined>(counter());
  readonly #questions = new Map<number, AbortController>();

  constructor(reporter: Reporter) {
    this.#reporter = reporter;
    sealDescriptors();
    // Buffers come and go so fast in a download that V8 would never stop marking, which takes a quarter of the speed.
    // With none of the person's variables, nothing can switch off its checks of certificates.
    this.#child = spawn(process.execPath, ["--no-incremental-marking", entryPoint("credential-proxy")], {
      cwd: "/",
      env: LAUNCHER_ENVIRONMENT,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      detached: true,
    });
    this.#child.on("message", (message: FromProxy) => this.#receive(message));
    this.ended = new Promise((resolve) => this.#child.on("error", resolve).on("exit", resolve));
    void this.ended.then(() => {
      this.#requests.close(new Error("the credential proxy has ended"));
      for (const question of this.#questions.values()) question.abort();
    });
  }

  /** A failed write is followed by the process's end, which fails every request. */
  #send(message: ToProxy, socket?: Socket): void {
    this.#child.send(message, socket, () => {});
  }

  #receive(message: FromProxy): void {
    switch (message.type) {
      case "reply":
        return this.#requests.resolve(message.id, message.certificate);
      case "used":
        return this.#reporter.used(message.use, message.needsGrant);
      case "refused":
        return this.#reporter.refused(message.endpoint, message.cause);
      case "withdraw":
        return this.#questions.get(message.id)?.abort();
      case "confirm": {
        const { id, change } = message;
        const question = new AbortController();
        this.#questions.set(id, question);
        void this.#reporter.confirm(change, question.signal).then((refusal) => {
          this.#questions.delete(id);
          this.#send({ type: "answer", id, refusal });
        });
      }
    }
  }

  #request(order: Order, socket?: Socket): Promise<string | undefined> {
    return this.#requests.send((id) => this.#send({ ...order, id }, socket), { deadlineMs: LAUNCH_TIMEOUT_MS });
  }

  /** Resolves with the certificate of its authority. */
  async start(roots: string[]): Promise<string> {
    return (await this.#request({ type: "start", roots })) ?? "";
  }

  serve({ socket, early }: Detached, order: ConnectionOrder): void {
    const request = this.#request({ type: "connection", early: early.toString("base64"), ...order }, socket);
    // If the process has not taken it, the client sees its connection close.
    void Promise.allSettled([request]).then(() => socket.destroy());
  }

  /** Resolves when only what these allow is left. A process that does not say so is ended. */
  async enforce(granted: string[], rules: HostRules): Promise<void> {
    await this.#request({ type: "enforce", granted, rules }).catch(() => this.#kill());
  }

  async #kill(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.ended;
  }

  async close(): Promise<void> {
    await this.#request({ type: "flush" }).catch(() => {});
    await this.#kill();
  }
}
