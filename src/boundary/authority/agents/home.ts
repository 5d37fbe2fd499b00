// An agent's lasting folders for one project. They lie in Paddock's state, which the host's copy of the agent never
// reads and every other sandbox hides. The agent can write them, so nothing here writes below their top.
import { existsSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { isAbsolute, join, normalize } from "node:path";
import { unless } from "../../../base/errors.ts";
import { readSmallFile } from "../../../os/disk.ts";
import { ensurePrivateFolder, type Locations, shortHash } from "../../../os/locations.ts";
import type { AgentPreset, PrivateFolder } from "../../policy/agents/presets.ts";
import { parseSettings, type Table, textsIn, withoutSecrets } from "../../policy/agents/settings.ts";
import type { Variables } from "../../policy/environment.ts";
import type { PrivateArea } from "../../policy/resolve.ts";

interface Place {
  variable: string;
  /** What the variable names inside. */
  root: string;
  /** The agent's own folder, and the person's copy of it. */
  own: string;
  persons: string;
}

const namesIn = (folder: string): string[] =>
  unless(["ENOENT", "ENOTDIR", "EACCES", "EPERM"], () => readdirSync(folder)) ?? [];

export class AgentHome {
  /** For all projects. */
  readonly agentFolder: string;
  /** For this project. The agent does not see it, but for the places in it. */
  readonly projectFolder: string;
  readonly places: [Place, ...Place[]];
  readonly #preset: AgentPreset;

  constructor(name: string, preset: AgentPreset, project: string, locations: Locations, inherited: Variables) {
    this.#preset = preset;
    this.agentFolder = ensurePrivateFolder(join(locations.state, "agents", name));
    this.projectFolder = ensurePrivateFolder(join(this.agentFolder, shortHash(project)));
    const place = (folder: PrivateFolder): Place => {
      const moved = inherited[folder.variable];
      return this.#makePlace(folder, moved && isAbsolute(moved) ? moved : join(locations.home, folder.usual));
    };
    const [first, ...others] = preset.folders;
    this.places = [place(first), ...others.map(place)];
  }

  #makePlace({ variable, below = ".", isShared }: PrivateFolder, personsRoot: string): Place {
    const root = ensurePrivateFolder(join(this.projectFolder, variable.toLowerCase()));
    const own = join(root, below);
    // The agent may have changed its mode, and the folder above keeps others out in any case.
    if (!existsSync(own)) ensurePrivateFolder(own);
    for (const name of isShared ? namesIn(personsRoot) : [])
      unless(["EEXIST"], () => symlinkSync(join(personsRoot, name), join(root, name)));
    return { variable, root, own, persons: join(personsRoot, below) };
  }

  get areas(): PrivateArea[] {
    const area = (path: string, isReadOnly: boolean): PrivateArea => ({
      path,
      source: path,
      isOverlay: false,
      isReadOnly,
    });
    return this.places.flatMap(({ root, own }) =>
      root === own ? [area(own, false)] : [area(root, true), area(own, false)],
    );
  }

  get variables(): Record<string, string> {
    return Object.fromEntries(this.places.map(({ variable, root }) => [variable, root]));
  }

  /** A setting may name a file by a path that starts at the settings' own folder. */
  #filesNamedIn(settings: readonly Table[]): string[] {
    const { settingsFiles, login } = this.#preset;
    const names = textsIn(settings).map(([, text]) => normalize(/\{file:([^}]+)\}/.exec(text)?.[1] ?? text));
    return names
      .filter(
        (name) => /^[^/~\0]/.test(name) && !name.startsWith("..") && ![...settingsFiles, login.file].includes(name),
      )
      .filter(
        (name) =>
          existsSync(join(this.places[0].persons, name)) && statSync(join(this.places[0].persons, name)).isFile(),
      );
  }

  /** Links to the person's instructions. They lead to what the sandbox shows in any case, read-only. */
  links(settings: readonly Table[]): Record<string, string> {
    const [{ persons }] = this.places;
    const names = this.#preset.instructions.flatMap((name) => {
      if (!name.endsWith("/*")) return existsSync(join(persons, name)) ? [name] : [];
      const entries = namesIn(join(persons, name.slice(0, -2))).filter((entry) => !entry.startsWith("."));
      return entries.map((entry) => join(name.slice(0, -2), entry));
    });
    const others = this.#filesNamedIn(settings).filter((file) => !names.some((name) => file.startsWith(`${name}/`)));
    return Object.fromEntries([...names, ...others].map((name) => [name, join(persons, name)]));
  }

  /** The person's settings files without their secrets, by name. */
  settings(warn: (text: string) => void): Map<string, Table> {
    const tables = new Map<string, Table>();
    for (const name of this.#preset.settingsFiles) {
      const path = join(this.places[0].persons, name);
      if (!existsSync(path)) continue;
      const bytes = readSmallFile(path);
      const table = bytes && parseSettings(name, new TextDecoder().decode(bytes));
      if (table) tables.set(name, withoutSecrets(table));
      else
        warn(
          `${path} cannot be read as ${name.endsWith(".toml") ? "TOML" : "JSON"} in UTF-8, so the agent does not get it.`,
        );
    }
    return tables;
  }
}
