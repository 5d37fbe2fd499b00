// Applies an agent's preset to a run.
import { messageOf, PaddockError } from "../../../base/errors.ts";
import { AgentHome } from "../../../boundary/authority/agents/home.ts";
import { SharedLogin } from "../../../boundary/authority/agents/login.ts";
import { withAgentAccess } from "../../../boundary/policy/agents/access.ts";
import type { AgentPreset, Run } from "../../../boundary/policy/agents/presets.ts";
import { formatSettings, overlay, textsIn } from "../../../boundary/policy/agents/settings.ts";
import { entryPoint } from "../../../os/locations.ts";
import type { Seeds } from "../../../protocol/run.ts";
import type { Foreground } from "../../../session/foreground.ts";
import type { SessionOptions } from "../../../session/wiring.ts";

const SYNC_LOGIN_MS = 1000;

export class Agent {
  /** What its session starts with. */
  readonly options: SessionOptions;
  readonly args: string[];
  readonly #name: string;
  readonly #seeds: Seeds;
  readonly #login: SharedLogin;
  #timer: NodeJS.Timeout | undefined;
  #failure: string | undefined;

  constructor(name: string, preset: AgentPreset, options: SessionOptions) {
    const { cwd, locations, inherited } = options;
    const warnings = [...options.warnings];
    const origin = { folder: cwd, source: `the preset for ${name}` };
    const home = new AgentHome(name, preset, cwd, locations, inherited);
    this.#name = name;
    this.#login = new SharedLogin(preset, home);
    this.#sync("start");

    const tables = home.settings((text) => warnings.push(text));
    const urls = textsIn([...tables.values()]).flatMap(([key, text]) => (/base_?url$/i.test(key) ? [text] : []));
    const { settings, keys } = withAgentAccess(preset, options.settings, inherited, urls, origin);
    const [main = ""] = preset.settingsFiles;
    const run: Run = {
      server: { command: process.execPath, args: [entryPoint("paddock"), "mcp"] },
      keys,
      hasLogin: this.#login.exists,
      settings: tables.get(main) ?? {},
      openaiBaseUrl: inherited.OPENAI_BASE_URL || undefined,
    };
    if (preset.settings) tables.set(main, overlay(run.settings, preset.settings(run)));
    const copies = Object.fromEntries(Array.from(tables, ([file, table]) => [file, formatSettings(file, table)]));
    this.#seeds = {
      folder: home.places[0].own,
      files: { ...copies, ...preset.files?.(run) },
      links: home.links([...tables.values()]),
    };
    this.args = preset.args?.(run) ?? [];

    const set = { ...preset.env?.(run), ...settings.environment.set, ...home.variables };
    const environment = { ...settings.environment, set };
    this.options = { ...options, settings: { ...settings, environment }, areas: home.areas, warnings };
  }

  /** A failure must not end an agent at work. It is told at the end. */
  #sync(moment: Parameters<SharedLogin["sync"]>[0]): void {
    try {
      this.#login.sync(moment);
      this.#failure = undefined;
    } catch (error) {
      this.#failure = `The login of ${this.#name} could not be shared between projects: ${messageOf(error)}`;
    }
  }

  async start(foreground: Foreground): Promise<void> {
    const { whyNoNetwork } = foreground;
    if (whyNoNetwork !== undefined) {
      const message = `${this.#name} could not reach its model: ${whyNoNetwork}.`;
      throw new PaddockError("sandbox_setup_failed", message, "docs/platforms.md describes each backend.");
    }
    await foreground.seed(this.#seeds).catch((error: unknown) => {
      const message = `The private folder of ${this.#name} could not be set up: ${messageOf(error)}`;
      throw new PaddockError("io_error", message, `Move what is in the way out of ${this.#seeds.folder}.`);
    });
    this.#timer = setInterval(() => this.#sync("running"), SYNC_LOGIN_MS);
  }

  /** Call when its last process has gone. Returns what the person should know. */
  finish(): string[] {
    if (!this.#timer) return [];
    clearInterval(this.#timer);
    this.#sync("end");
    const { change } = this.#login;
    const told = change && `The login of ${this.#name} was ${change}, for every project.`;
    return [told, this.#failure].filter((line) => line !== undefined);
  }
}
