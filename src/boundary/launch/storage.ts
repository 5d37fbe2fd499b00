// A sandbox's private storage: its temporary folder, and its own copies of caches.
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { unless } from "../../base/errors.ts";
import { DiskSnapshot, realPath } from "../../os/disk.ts";
import type { Locations } from "../../os/locations.ts";
import { isWithin } from "../../os/paths.ts";
import { ScratchFolder } from "../../os/scratch.ts";
import { isSetInProject, knownCaches, type Cache, type ReadSettings } from "../policy/caches.ts";
import type { Variables } from "../policy/environment.ts";
import type { CopyFolders } from "../policy/git-views.ts";
import { PROFILES } from "../policy/profiles.ts";
import { configuredRoots, type PolicyInput, type PrivateArea } from "../policy/resolve.ts";
import { secretLocations } from "../policy/secrets.ts";
import { settingsCopies } from "../policy/settings-copies.ts";
import type { Settings } from "../policy/settings.ts";
import { isSteerable, type FindLauncher } from "./launchers.ts";
import { fnmVariables, gradleVariables, mavenVariables, uvVariables } from "./toolchain-variables.ts";

/** How a backend can put a private folder at another path. */
export type Mounts = "overlay" | "bind" | "none";

export interface Overlay {
  lower: string;
  upper: string;
  work: string;
  merged: string;
}

export interface Layout extends Pick<PolicyInput, "hasMounts" | "dividesFolders" | "copyFolders"> {
  areas: PrivateArea[];
  /** Host folders that are hidden, where nothing can stand in for them. */
  hidden: string[];
  variables: Record<string, string>;
}

export interface StorageOptions {
  settings: Settings;
  workspace: string;
  locations: Locations;
  inherited: Variables;
  find: FindLauncher;
  warn: (text: string) => void;
}

function folder(...parts: string[]): string {
  const path = join(...parts);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

export class Storage {
  readonly #options: StorageOptions;
  readonly #temporary: ScratchFolder;
  // Caches can be large and /tmp is often memory, so they lie beside Paddock's state.
  readonly #bulk: ScratchFolder | undefined;
  readonly #caches: Cache[] = [];
  readonly #files = new Map<string, string>();
  readonly #filled = new Set<string>();

  constructor(options: StorageOptions) {
    const { settings, workspace, locations, inherited, warn } = options;
    this.#options = options;
    const isPrivate = PROFILES[settings.profile].hasPrivateStorage;
    this.#bulk = isPrivate ? ScratchFolder.create(join(locations.state, "scratch"), warn) : undefined;
    this.#temporary = ScratchFolder.create(locations.temporary, warn);
    folder(this.#temporary.path, "tmp");
    if (!isPrivate) return;

    const disk = new DiskSnapshot();
    const roots = configuredRoots(settings, workspace, realPath(locations.home));
    const read: ReadSettings = (path) => disk.read(disk.realPath(path));
    // An overlay shows what lies under it. So none goes on a secret, or where a file of the agent's says.
    const readOwn: ReadSettings = (path) => (isSteerable(disk, path, roots) ? undefined : read(path));
    const { credentials, appData } = secretLocations(locations.home, inherited);
    for (const cache of knownCaches(locations.home, inherited, readOwn)) {
      const path = realPath(cache.path);
      if ([...credentials, ...appData].some((secret) => isWithin(path, secret) || isWithin(cache.path, secret)))
        continue;
      // A cache that the person keeps inside a writable root is part of the project.
      if (roots.some((root) => isWithin(path, root))) continue;
      const isWanted = cache.made || cache.signs.some((sign) => this.#isShown(sign));
      if (!isWanted && cache.signs.length > 0 && !existsSync(path)) continue;
      if (isWanted) unless(["EACCES", "EPERM", "EROFS", "ENOENT", "ENOTDIR", "EEXIST"], () => folder(path));
      const isProjectsChoice = isSetInProject(cache, workspace, read);
      this.#caches.push({ ...cache, path, ...(isProjectsChoice && { variables: [], inPlaceVariables: [] }) });
    }
  }

  #isShown(sign: string): boolean {
    const { workspace, inherited, find } = this.#options;
    if (sign.startsWith("$")) return inherited[sign.slice(1)] !== undefined;
    return sign.startsWith("./") ? existsSync(join(workspace, sign)) : find(sign) !== undefined;
  }

  /** The caches that something can be mounted on. One inside another needs nothing of its own. */
  #mountable(): Cache[] {
    const disk = new DiskSnapshot();
    const home = realPath(this.#options.locations.home);
    const present = this.#caches.filter(
      ({ path }) => disk.entry(path).kind === "directory" && !isWithin(home, path) && path !== "/tmp",
    );
    return present.filter((cache) => present.find((other) => isWithin(cache.path, other.path)) === cache);
  }

  #part({ name }: Cache, part: string): string {
    return folder((this.#bulk ?? this.#temporary).path, name, part);
  }

  /** A folder that the sandbox does not see. */
  ownFolder(name: string): string {
    return folder(this.#temporary.path, name);
  }

  /** A file with this content, which the sandbox sees only where it is mounted. */
  fileWith(content: string, isExecutable: boolean = false): string {
    const mode = isExecutable ? 0o700 : 0o600;
    const key = `${mode} ${content}`;
    const known = this.#files.get(key);
    if (known !== undefined) return known;
    const path = join(folder((this.#bulk ?? this.#temporary).path, "redacted"), String(this.#files.size));
    writeFileSync(path, content, { mode });
    this.#files.set(key, path);
    return path;
  }

  /** A symlink to `target`, which the sandbox sees only where it is mounted. */
  linkTo(target: string): string {
    const path = join(this.ownFolder("links"), basename(target));
    unless(["EEXIST"], () => symlinkSync(target, path));
    return path;
  }

  /** A folder that git ignores, with all that it holds. */
  ignoredFolder(): string {
    const path = this.ownFolder("ignored");
    unless(["EEXIST"], () => writeFileSync(join(path, ".gitignore"), "*\n", { flag: "wx" }));
    return path;
  }

  #copyFolders(): CopyFolders {
    const { path } = this.#bulk ?? this.#temporary;
    return { settings: folder(path, "git-settings"), hooks: folder(path, "git-hooks") };
  }

  /** Makes the temporary folder again if the host has removed it. Returns whether it had. */
  restore(): boolean {
    const source = join(this.#temporary.path, "tmp");
    const wasRemoved = this.#temporary.restore();
    if (wasRemoved && !this.#bulk) this.#files.clear();
    if (!wasRemoved && existsSync(source)) return false;
    folder(source);
    this.#copyFolders();
    return true;
  }

  /** As `restore`, for the private caches. The backend that had them mounted must then be opened anew. */
  restoreCaches(): boolean {
    if (!this.#bulk?.restore()) return false;
    this.#files.clear();
    this.#filled.clear();
    return true;
  }

  overlays(): Overlay[] {
    return this.#mountable().map((cache) => ({
      lower: cache.path,
      upper: this.#part(cache, "upper"),
      work: this.#part(cache, "work"),
      merged: this.#part(cache, "merged"),
    }));
  }

  /** Where private storage appears, given what the backend can mount. */
  layout(mounts: Mounts, viewRoot: string): Layout {
    const { settings, workspace, locations } = this.#options;
    const tmp = realPath("/tmp");
    const claimed = [workspace, realPath(locations.home), ...Object.values(settings.filesystem).flat()].includes(tmp);
    const source = folder(this.#temporary.path, "tmp");
    const path = this.#bulk && mounts !== "none" && !claimed ? tmp : source;
    const layout: Layout = {
      areas: [{ path, source, isOverlay: false }],
      hasMounts: mounts !== "none",
      copyFolders: mounts === "none" ? undefined : this.#copyFolders(),
      hidden: this.#bulk && mounts === "none" && !claimed ? [tmp] : [],
      variables: { TMPDIR: path, XDG_RUNTIME_DIR: path },
    };
    for (const name of ["TMP", "TEMP"])
      if (this.#options.inherited[name] || process.platform === "win32") layout.variables[name] = path;
    // zsh keeps here-documents under this name, by default in /tmp.
    if (mounts === "none") layout.variables.TMPPREFIX = join(path, "zsh");
    // The JVM ignores TMPDIR. The person's own options come later, and win.
    if (layout.hidden.length > 0)
      layout.variables.JAVA_TOOL_OPTIONS =
        `-Djava.io.tmpdir=${path} ${this.#options.inherited.JAVA_TOOL_OPTIONS ?? ""}`.trim();
    if (this.#bulk) this.#placeCaches(layout, mounts, viewRoot);
    if (this.#bulk && mounts === "none") this.#placeSettings(layout, source);
    return layout;
  }

  /** Where nothing can be mounted over a file with tokens, it is hidden, and its program is sent to a clean copy. */
  #placeSettings({ variables }: Layout, target: string): void {
    const { locations, inherited } = this.#options;
    for (const { path, content, variable } of settingsCopies(target, locations.home, inherited, new DiskSnapshot())) {
      if (variable) variables[variable] = path;
      unless(["EEXIST"], () => writeFileSync(path, content, { flag: "wx" }));
    }
  }

  #placeCaches({ areas, variables }: Layout, mounts: Mounts, viewRoot: string): void {
    const inPlace = this.#mountable().filter((cache) => mounts === "overlay" || (mounts === "bind" && cache.fixed));
    const isOverlay = mounts === "overlay";
    areas.push(
      ...inPlace.map((cache) => ({
        path: cache.path,
        source: this.#part(cache, isOverlay ? "merged" : "plain"),
        isOverlay,
      })),
    );

    // The others are moved by variable. Inside the private ~/.cache they cost a command no mount of their own.
    const general = areas.find(({ path }) => inPlace.some((cache) => cache.name === "cache" && cache.path === path));
    const own = join((this.#bulk ?? this.#temporary).path, "moved");
    const moved = general ? join(general.path, "paddock") : own;
    // Filled only once, before any command has run: later a folder in it may be the agent's symlink.
    const source = this.#filled.has(moved)
      ? undefined
      : folder(general ? join(viewRoot + general.source, "paddock") : own);
    this.#filled.add(moved);
    if (!general) areas.push({ path: own, source: own, isOverlay: false });
    const places = new Map<string, string>();
    for (const cache of this.#caches) {
      const stays = inPlace.some((other) => isWithin(cache.path, other.path));
      const place = stays ? cache.path : join(moved, cache.name);
      places.set(cache.name, place);
      for (const variable of stays ? cache.inPlaceVariables : cache.variables) variables[variable] = place;
      if (stays || !source) continue;
      for (const name of cache.settings.filter((setting) => existsSync(join(cache.path, setting)))) {
        unless(["EEXIST"], () => symlinkSync(join(cache.path, name), join(folder(source, cache.name), name)));
      }
    }

    // Each builds on the ones before it, as two of them change PATH.
    for (const variablesFor of [gradleVariables, mavenVariables, uvVariables, fnmVariables]) {
      const inherited = { ...this.#options.inherited, ...variables };
      Object.assign(variables, variablesFor({ ...this.#options, inherited, places, moved, source }));
    }
  }

  /** Call only when every process of the sandbox has gone. */
  remove(): void {
    this.#temporary.remove(this.#options.warn);
    this.#bulk?.remove(this.#options.warn);
  }
}
