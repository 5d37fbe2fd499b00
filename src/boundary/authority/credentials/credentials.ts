// The one owner of a session's tokens. The sandbox gets a stand-in for each from the start, so that a first use can ask.
// A token leaves this object only for the credential proxy, with a connection to one of its hosts, while it is granted.
import { failureOf, messageOf, PaddockError } from "../../../base/errors.ts";
import type { Detached } from "../../../os/sockets.ts";
import type { Question } from "../../../protocol/events.ts";
import type { Grant } from "../../../protocol/grants.ts";
import type { Interceptor } from "../../egress/credentials/gate.ts";
import type { Change, Reporter, StandIn } from "../../egress/credentials/messages.ts";
import { ProxyProcess } from "../../egress/credentials/proxy-process.ts";
import { upstreamRoots } from "../../egress/credentials/trust.ts";
import type { Handover } from "../../egress/dial.ts";
import { isStillAllowed, type Route } from "../../egress/route.ts";
import type { SharedFiles } from "../../launch/shared-files.ts";
import { type Replacement, replacementsFor } from "../../policy/credentials/cleaner.ts";
import { type Credential, isBoundTo } from "../../policy/credentials/credential.ts";
import { resolveCredential } from "../../policy/credentials/resolve.ts";
import { standInFor } from "../../policy/credentials/stand-in.ts";
import type { Variables } from "../../policy/environment.ts";
import type { Endpoint, HostRules } from "../../policy/hosts.ts";
import type { Settings } from "../../policy/settings.ts";
import type { Approvals } from "../approvals.ts";
import { gitVariables, javaTrustOption, shareNpmrc, shareTrust } from "./clients.ts";
import { detailsOfCredential, questionAbout, warningAbout } from "./questions.ts";
import { findToken, type Person, tokenFromCommand } from "./sources.ts";

/** A shorter token could be part of any variable by chance. */
const MIN_SOUGHT_LENGTH = 8;

export interface CredentialsOptions extends Person, Pick<Reporter, "used" | "refused"> {
  settings: Settings;
  /** Called only when there is a credential. */
  files: () => SharedFiles;
  approvals: Approvals;
  grants: () => readonly Grant[];
  rules: () => HostRules;
  writableRoots: () => readonly string[];
  warn: (text: string) => void;
}

interface Held extends Credential {
  standIn: string;
  token?: string;
  /** Its source had no token when the session started, so no variable has the stand-in for a program to send. */
  isMissing: boolean;
}

export class Credentials implements Interceptor {
  readonly #options: CredentialsOptions;
  readonly #all: Held[];
  readonly #closing = new AbortController();
  #proxy: { process: ProxyProcess; started: Promise<void> } | undefined;
  #variables: Record<string, string> = {};

  constructor(options: CredentialsOptions) {
    this.#options = options;
    const { settings, inherited } = options;
    this.#all = settings.credentials.map((configured) => this.#hold(resolveCredential(configured, inherited)));
    for (const { name, env } of this.#all) {
      const first = this.#all.find((other) => other.env.some((variable) => env.includes(variable)));
      if (first?.name === name) continue;
      const message = `The credentials ${first?.name} and ${name} have the same variable.`;
      throw new PaddockError("invalid_argument", message, "Give each an `env` of its own.");
    }
  }

  #hold(credential: Credential): Held {
    try {
      const { token } = findToken(credential, this.#options);
      return { ...credential, token, standIn: standInFor(token, credential.prefix), isMissing: false };
    } catch (error) {
      this.#options.warn(messageOf(error));
      return { ...credential, standIn: standInFor(undefined, credential.prefix), isMissing: true };
    }
  }

  /** Why no credential can be used in this session, if none can. */
  get whyUnusable(): string | undefined {
    if (process.platform === "win32") return "credentials are not available on Windows";
    return this.#options.settings.network.enabled ? "with `network: enabled` no proxy could add the token" : undefined;
  }

  get #usable(): Held[] {
    return this.whyUnusable === undefined ? this.#all : [];
  }

  #isGranted({ name }: Credential): boolean {
    return this.#options.grants().some(({ kind, target }) => kind === "credential" && target === name);
  }

  /** The credential whose token a variable of the person's may hold. */
  ownerOf(variable: string): string | undefined {
    const value = this.#options.inherited[variable] ?? "";
    const owns = ({ env, sources, token = "" }: Held): boolean =>
      env.includes(variable) ||
      sources.some((source) => "env" in source && source.env === variable) ||
      (token.length >= MIN_SOUGHT_LENGTH && value.includes(token));
    return this.#usable.find(owns)?.name;
  }

  /** The session's settings, with the stand-ins in the tokens' place whatever the profile or `pass` says. */
  sandboxSettings(): Settings {
    const { settings, inherited } = this.#options;
    const { pass, remove, set } = settings.environment;
    const owned = Object.keys(inherited).filter((name) => this.ownerOf(name) !== undefined);
    const present = this.#usable.filter(({ isMissing }) => !isMissing);
    const standIns = Object.fromEntries(present.flatMap(({ env, standIn }) => env.map((name) => [name, standIn])));
    return { ...settings, environment: { pass, remove: [...remove, ...owned], set: { ...set, ...standIns } } };
  }

  /** What the agent may know. */
  list(): { name: string; hosts: string[]; env: string[]; allow?: string[]; granted: boolean }[] {
    return this.#all.map((held) => {
      const { name, hosts, env, allow } = held;
      return { name, hosts, env, allow, granted: this.#isGranted(held) };
    });
  }

  #named(name: string): Held {
    const held = this.#all.find((credential) => credential.name === name);
    if (held) return held;
    const names = this.#all.map((credential) => credential.name).join(", ") || "none";
    const hint = `These are: ${names}. The person adds one under \`credentials\` in their own configuration.`;
    // What was given may be a token, which must not reach the timeline.
    const shown = /^[a-z][a-z\d_-]{0,19}$/.test(name) ? ` ${name}` : " of that name";
    throw new PaddockError("not_found", `No credential${shown} is configured.`, hint);
  }

  /** What a request for it shows. Throws when it has no token, so that the person is not asked in vain. */
  describe(name: string): Pick<Question, "details" | "warnings"> {
    const held = this.#named(name);
    const { source } = findToken(held, this.#options);
    if (held.isMissing) {
      const message = `The credential ${name} had no token when the session started.`;
      throw new PaddockError("not_found", message, "A new session will find it.");
    }
    return { details: detailsOfCredential(held, source), warnings: [warningAbout(held)] };
  }

  /** Reads the token anew. Call before the grant is given. */
  async load(name: string): Promise<void> {
    const held = this.#named(name);
    const options = this.#options;
    const found = findToken(held, options);
    if (found.token !== undefined) held.token = found.token;
    else
      held.token = await tokenFromCommand(held, found.source, options, options.writableRoots(), this.#closing.signal);
  }

  /** What takes the known tokens out of a stream. */
  replacements(): Replacement[] {
    return replacementsFor(this.#all);
  }

  hosts(which: "granted" | "all"): string[] {
    const present = this.#usable.filter(({ isMissing }) => !isMissing);
    return present.filter((held) => which === "all" || this.#isGranted(held)).flatMap(({ hosts }) => hosts);
  }

  boundTo(endpoint: Endpoint): { name: string; isGranted: boolean }[] {
    const bound = this.#usable.filter((held) => !held.isMissing && isBoundTo(held, endpoint));
    return bound.map((held) => ({ name: held.name, isGranted: this.#isGranted(held) }));
  }

  standInsFor(endpoint: Endpoint): StandIn[] {
    return this.#usable.map((held) => {
      const { name, hosts, allow, headers, isGitHub, standIn } = held;
      const token = this.#isGranted(held) && isBoundTo(held, endpoint) ? held.token : undefined;
      return { name, hosts, allow, headers, isGitHub, standIn, token };
    });
  }

  variables(base: Variables): Record<string, string> {
    return { ...this.#variables, ...gitVariables(this.#proxy ? this.#usable : [], base) };
  }

  javaOptions(): string[] {
    return this.#proxy ? [javaTrustOption(this.#options.files())] : [];
  }

  async #confirm(change: Change, gone: AbortSignal): Promise<string | undefined> {
    try {
      const { outcome, withdraw } = this.#options.approvals.request(questionAbout(change), () => {});
      gone.addEventListener("abort", withdraw);
      return (await outcome) === "allowed" ? undefined : "its request was withdrawn";
    } catch (error) {
      const { code, message } = failureOf(error);
      return code === "too_large" && "refs" in change ? `${message} Push fewer refs at a time.` : message;
    }
  }

  /** Starts the proxy unless it runs. Programs read its certificate as they start, so this comes before any command. */
  async start(): Promise<void> {
    const { used, refused, inherited, warn } = this.#options;
    if (this.#usable.length === 0 || this.#closing.signal.aborted) return;
    if (this.#proxy) return this.#proxy.started;
    const process = new ProxyProcess({ used, refused, confirm: (change, gone) => this.#confirm(change, gone) });
    const roots = upstreamRoots(inherited);
    const files = this.#options.files();
    const started = process.start(roots).then((authority) => {
      const trust = shareTrust(files, authority, roots, inherited);
      this.#variables = { ...trust, ...shareNpmrc(files, this.#usable, this.#options) };
    });
    this.#proxy = { process, started };
    await started.catch(async (error: unknown) => {
      await process.close();
      this.#proxy = undefined;
      throw error;
    });
    void process.ended.then(async () => {
      this.#proxy = undefined;
      if (this.#closing.signal.aborted) return;
      warn("The credential proxy ended, and is started again. Programs that are running may not trust the new one.");
      await this.start().catch((error: unknown) => warn(`The credential proxy cannot start: ${messageOf(error)}.`));
    });
  }

  async intercept(route: Route, upstream: URL | undefined): Promise<Handover> {
    await this.start();
    const handOver = (client: Detached): void => {
      // All is looked at in the last moment, so that a revoke either comes first or follows this order.
      if (!this.#proxy || !isStillAllowed(this.#options.rules(), route)) return void client.socket.destroy();
      this.#proxy.process.serve(client, { route, upstream: upstream?.href, standIns: this.standInsFor(route) });
    };
    return { handOver };
  }

  /** Call once a grant has gone. Resolves when no request can carry its token, or reach its host, any more. */
  async enforce(): Promise<void> {
    const granted = this.#all.filter((held) => this.#isGranted(held)).map(({ name }) => name);
    await this.#proxy?.process.enforce(granted, this.#options.rules());
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#proxy?.process.close();
  }
}
