// All that the agent's calls can ask of the authority. Nothing here takes an answer: the authority waits for the
// person's, and acts on it itself.
import type { Client } from "../../protocol/messages.ts";
import type { CommandInput, ToolInput } from "../../protocol/tools.ts";
import type { Backend } from "../launch/backend.ts";
import type { PendingRequest } from "./approvals.ts";
import { type InputKind, spawnWithStreams } from "./command-streams.ts";
import { colourVariables, commandSpec, type Launch } from "./command.ts";
import type { SessionNetwork } from "./network.ts";
import type { NamedAccess, Permissions } from "./permissions.ts";
import { requestUnconfined, type UnconfinedOptions } from "./unconfined.ts";

export interface AgentRequestsOptions extends UnconfinedOptions {
  permissions: Permissions;
  network: SessionNetwork;
  /** Resolves when the sandbox runs, with the remembered grants in force. */
  ready: () => Promise<Backend>;
}

export interface PendingAccess {
  /** Undefined when the sandbox has all of the access already. */
  request: PendingRequest | undefined;
  /** Where the host reaches the ports that were asked for, once they are granted. */
  urls: () => string[];
}

export class AgentRequests {
  readonly #options: AgentRequestsOptions;

  constructor(options: AgentRequestsOptions) {
    this.#options = options;
  }

  /** A command in the sandbox. Where there is no sandbox, every command is a request to run outside. */
  async command(asked: CommandInput, input: InputKind, client: Client | undefined): Promise<Launch> {
    const { settings, sandbox, ready } = this.#options;
    const mayHaveNoSandbox = settings.backend === "none" || process.platform === "win32";
    if (mayHaveNoSandbox && (await ready()).name === "none")
      return requestUnconfined(this.#options, asked, input, client);

    const command = commandSpec(asked, input, this.#options, sandbox.launchers.find);
    const { argv, cwd } = command;
    const env = { ...colourVariables(command, this.#options), ...command.env };
    const terminal = input === "terminal";
    const start: Launch["start"] = (listener) =>
      spawnWithStreams(
        command,
        listener,
        (stdio) => sandbox.spawn({ argv, cwd, env, stdio, terminal, onRevoked: listener.onRevoked }),
        (size) => sandbox.openTerminal(size),
      );
    return { command, sandboxed: true, request: undefined, start };
  }

  outside(asked: ToolInput<"without_sandbox">, client: Client | undefined): Launch {
    return requestUnconfined(this.#options, asked, "none", client);
  }

  async access(wanted: readonly NamedAccess[], reason: string, client: Client | undefined): Promise<PendingAccess> {
    const { permissions, network, ready } = this.#options;
    await ready();
    const grants = wanted.map(({ kind, name, asFile }) => ({ ...permissions.resolve(kind, name), asFile }));
    const ports = grants.filter(({ kind }) => kind === "port");
    const request = await permissions.request(grants, reason, client);
    return { request, urls: () => ports.map((port) => network.urlOf(port)) };
  }
}
