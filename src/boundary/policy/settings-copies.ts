// A backend without mounts can only hide a settings file that holds a secret. Where a variable can send its program
// elsewhere, the program gets a redacted copy.
import { dirname, join } from "node:path";
import { absolutePath } from "../../os/paths.ts";
import type { Disk } from "../../os/disk-view.ts";
import type { Variables } from "./environment.ts";
import { type Format, redact } from "./redact/index.ts";

const MOVABLE: { variable: string; usual: string; format: Format }[] = [
  { variable: "NPM_CONFIG_USERCONFIG", usual: ".npmrc", format: "npm" },
  { variable: "GIT_CONFIG_GLOBAL", usual: ".gitconfig", format: "git" },
  { variable: "PIP_CONFIG_FILE", usual: ".config/pip/pip.conf", format: "pip" },
];
/** As git has it. */
const MAX_INCLUDE_DEPTH = 10;
const INCLUDE = /(?<=\bpath[ \t]*=[ \t]*)"?([^\s"](?:[^\r\n"#;]*[^\s"#;])?)"?/gi;

export interface SettingsCopy {
  path: string;
  content: string;
  /** The variable that must name it. An included file has none. */
  variable?: string;
}

/** The files to write into `folder`. */
export function settingsCopies(folder: string, home: string, inherited: Variables, disk: Disk): SettingsCopy[] {
  /** The copy of one file, then those of its includes. None where nothing is withheld. */
  function copiesOf(source: string, path: string, format: Format, depth: number): SettingsCopy[] {
    const real = disk.realPath(source);
    if (disk.entry(real).kind !== "file" || depth > MAX_INCLUDE_DEPTH) return [];
    const text = disk.read(real);
    const redaction = text === undefined ? undefined : redact(format, text);
    if (!redaction) return [{ path, content: "" }];

    const included: SettingsCopy[] = [];
    const content = redaction.text.replace(INCLUDE, (spelled, name: string) => {
      if (!redaction.includes.includes(name)) return spelled;
      const original = absolutePath(name, { cwd: dirname(source), home });
      const copies = copiesOf(original, `${path}-${included.length}`, format, depth + 1);
      included.push(...copies);
      return JSON.stringify(copies[0]?.path ?? original);
    });
    return redaction.text === text && included.length === 0 ? [] : [{ path, content }, ...included];
  }

  return MOVABLE.flatMap(({ variable, usual, format }) => {
    const source = inherited[variable] ?? join(home, usual);
    const [copy, ...included] = copiesOf(source, join(folder, `.${variable.toLowerCase()}`), format, 0);
    return copy ? [{ ...copy, variable }, ...included] : [];
  });
}
