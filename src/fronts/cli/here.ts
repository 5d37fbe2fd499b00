// `paddock mcp --here`. A session is opened at the first call and not before, since clients start their servers whether
// or not they use them. It is a process of its own, so that it does not end with the one client that opened it.
import { closeSync, openSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { PaddockError, unless } from "../../base/errors.ts";
import { type ConfigFlags, loadConfig } from "../../boundary/authority/load-config.ts";
import { Registry, type SessionRecord } from "../../boundary/authority/sockets/registry.ts";
import { isTooBroad } from "../../boundary/policy/resolve.ts";
import { DiskSnapshot } from "../../os/disk.ts";
import { tryLock } from "../../os/libc.ts";
import { findLocations } from "../../os/locations.ts";
import type { CallTool } from "../../protocol/messages.ts";
import type { Feature } from "../../protocol/tools/definition.ts";
import { NearestSession, sessionsHolding } from "../mcp/nearest-session.ts";
import { type Routes, socketFinder } from "../mcp/routing.ts";
import { hasConfigFlags } from "./config/flags.ts";
import { startDetached } from "./detached.ts";
import { printNote } from "./exit.ts";
import { loginEnvironment } from "./login-environment.ts";
import { randomSessionId } from "../../session/random-id.ts";

const LOCK_WAIT_MS = 30_000;
const LOCK_RETRY_MS = 25;

/** Runs `task` while no other process holds the lock. One that has been suspended is not waited for without end. */
async function withLock(path: string, task: () => Promise<void>): Promise<void> {
  const fd = openSync(path, "a", 0o600);
  try {
    const deadline = performance.now() + LOCK_WAIT_MS;
    while (!tryLock(fd, "exclusive") && performance.now() < deadline) await sleep(LOCK_RETRY_MS);
    await task();
  } finally {
    closeSync(fd);
  }
}

/** The real path of the folder that an MCP root names, if it names one on this machine. */
function folderOfRoot(uri: string): string | undefined {
  const disk = new DiskSnapshot();
  try {
    const path = disk.realPath(fileURLToPath(uri));
    return disk.stats(path)?.isDirectory() ? path : undefined;
  } catch {
    return undefined;
  }
}

/** An earlier session's agent could have put a link to any other folder in its place. */
function checkUnmoved(folder: string): void {
  const disk = new DiskSnapshot();
  if (disk.realPath(folder) === folder && disk.stats(folder)?.isDirectory()) return;
  throw new PaddockError(
    "not_found",
    `The client's folder, ${folder}, has been removed or replaced by a link.`,
    "The person can restart the client in the project.",
  );
}

function refusePipe({ configFile }: ConfigFlags): void {
  if (configFile === undefined || !unless(["ENOENT", "ENOTDIR"], () => statSync(configFile))?.isFIFO()) return;
  throw new PaddockError(
    "invalid_argument",
    "With --here, --config-file cannot be a pipe, since it is read again for each session.",
    "Use a file, or --config-env.",
  );
}

class Here {
  readonly #flags: ConfigFlags;
  readonly #locations = findLocations();
  readonly #home = new DiskSnapshot().realPath(this.#locations.home);
  readonly #registry = new Registry(this.#locations);
  readonly #findById = socketFinder(this.#registry);
  #folder = process.cwd();
  #session: NearestSession | undefined;
  /** The id of the last session that this process opened. */
  #ownId: string | undefined;

  constructor(flags: ConfigFlags) {
    this.#flags = flags;
  }

  /** Desktop clients start their servers in `/` or the home folder, which says nothing of the project. */
  readonly lacksProject = (): boolean => isTooBroad(this.#folder, this.#home);

  readonly takeRoots = (uris: string[]): void => {
    const project = uris.map(folderOfRoot).find((folder) => folder !== undefined && !isTooBroad(folder, this.#home));
    if (project === undefined || !this.lacksProject()) return;
    this.#folder = project;
    this.#session = undefined;
  };

  #candidates(): SessionRecord[] {
    return sessionsHolding(this.#folder, this.#home, this.#registry);
  }

  #loadConfig(): ReturnType<typeof loadConfig> {
    return loadConfig({ flags: this.#flags, use: "session", cwd: this.#folder, locations: this.#locations });
  }

  /** A mistake in the options is an error at once. One in a file matters only if a session has to be opened. */
  async features(): Promise<Feature[]> {
    const loaded = await this.#loadConfig().catch((error: unknown) => {
      if (hasConfigFlags(this.#flags)) throw error;
    });
    const reachable = this.lacksProject() ? this.#registry.records() : this.#candidates();
    return loaded?.settings.browser.enabled || reachable.some(({ browser }) => browser) ? ["browser"] : [];
  }

  async #open(join: () => Promise<boolean>): Promise<void> {
    const [cwd, locations] = [this.#folder, this.#locations];
    if (this.lacksProject()) {
      throw new PaddockError(
        "invalid_argument",
        `The client started Paddock in ${cwd}, which is not a project's folder, and named no project as an MCP root.`,
        "The person can run `paddock` in the project and give you its session_id, or set the client up with `paddock mcp --root DIR`.",
      );
    }
    await withLock(this.#registry.lockOf(cwd), async () => {
      // Another client may have opened one while this one waited.
      if (await join()) return;
      checkUnmoved(cwd);
      const { settings, warnings } = await this.#loadConfig();
      const inherited = await loginEnvironment(locations, cwd);
      const id = randomSessionId();
      this.#ownId = id;
      const opened = await startDetached({ id, cwd, settings, locations, inherited, warnings }, "on_demand");
      for (const warning of opened.warnings) printNote(warning);
      await join().finally(opened.release);
    });
  }

  #onJoined({ id, cwd }: SessionRecord): string[] {
    printNote(`session ${id} in ${cwd}. To watch and approve: paddock attach ${id}`);
    if (id === this.#ownId || !hasConfigFlags(this.#flags)) return [];
    const note = `The session ${id} was already live, so it has its own configuration and not this server's options.`;
    printNote(note);
    return [note];
  }

  readonly callTool: CallTool = (tool, input, context) => {
    this.#session ??= new NearestSession({
      folder: this.#folder,
      home: this.#home,
      registry: this.#registry,
      open: (join) => this.#open(join),
      onJoined: (record) => this.#onJoined(record),
    });
    return this.#session.callTool(tool, input, context);
  };

  /** A client that has a project reaches no other project's session. One that has none needs an id, as without --here. */
  readonly find: Routes["find"] = async (id) => {
    const mayReach = this.lacksProject() || this.#candidates().some((record) => record.id === id);
    return mayReach ? this.#findById(id) : undefined;
  };
}

export async function routesForHere(flags: ConfigFlags): Promise<Routes> {
  refusePipe(flags);
  const here = new Here(flags);
  return {
    features: await here.features(),
    find: here.find,
    withoutId: here.callTool,
    roots: { areNeeded: here.lacksProject, take: here.takeRoots },
  };
}
