import { dirname, resolve, sep } from "node:path";
import { anchorWindowsPath } from "./windows/paths.ts";

/** What two spellings of one path have in common. Windows and macOS ignore case, and macOS how accents are composed. */
export function pathKey(path: string, platform: NodeJS.Platform = process.platform): string {
  return platform === "linux" ? path : path.normalize("NFC").toLowerCase();
}

/** Whether `path` is `folder` or lies below it. Both are absolute and normal. */
export function isWithin(path: string, folder: string): boolean {
  const [inner, outer] = [pathKey(path), pathKey(folder)];
  if (!inner.startsWith(outer)) return false;
  return inner.length === outer.length || inner[outer.length] === sep || outer.endsWith(sep);
}

/** The folders above `path`, nearest first. */
export function ancestorsOf(path: string): string[] {
  const ancestors: string[] = [];
  for (let child = path, parent = dirname(path); parent !== child; child = parent, parent = dirname(parent)) {
    ancestors.push(parent);
  }
  return ancestors;
}

export interface Origin {
  cwd: string;
  home: string;
}

/** `~` and a relative start filled in. `..` stays, since only the disk knows where it leads after a symlink. */
export function anchorPath(path: string, { cwd, home }: Origin): string {
  if (process.platform === "win32") return anchorWindowsPath(path, cwd, home);
  if (path === "~" || path.startsWith("~/")) return home + path.slice(1);
  return path.startsWith(sep) ? path : `${cwd === sep ? "" : cwd}${sep}${path}`;
}

export function absolutePath(path: string, origin: Origin): string {
  return resolve(anchorPath(path, origin));
}

/** The short spelling that a person would use. */
export function displayPath(path: string, { cwd, home }: Origin): string {
  if (path === cwd) return ".";
  if (cwd !== sep && isWithin(path, cwd)) return path.slice(cwd.length + 1);
  return home !== sep && isWithin(path, home) ? `~${path.slice(home.length)}` : path;
}
