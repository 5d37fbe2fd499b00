// Windows' rules for paths and variables, as pure functions.
import { win32 } from "node:path";
import { PaddockError } from "../../base/errors.ts";

type Variables = Readonly<Record<string, string | undefined>>;

const RESERVED = /^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)/i;
const DEFAULTS = { PATHEXT: ".COM;.EXE;.BAT;.CMD", SYSTEMROOT: "C:\\Windows" };
const NEEDED = [
  "PATHEXT",
  "SYSTEMROOT",
  "SYSTEMDRIVE",
  "WINDIR",
  "COMSPEC",
  "USERPROFILE",
  "APPDATA",
  "LOCALAPPDATA",
  "PROGRAMFILES",
  "PROGRAMDATA",
  "TEMP",
  "TMP",
];

function upperCased(variables: Variables): Record<string, string> {
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => (value === undefined ? [] : [[name.toUpperCase(), value]])),
  );
}

/** Names have no case there, and programs fail in odd ways without some that clients strip. */
export function withWindowsDefaults(variables: Variables, own: Variables): Record<string, string> {
  const needed = Object.entries(upperCased(own)).filter(([name]) => NEEDED.includes(name));
  // A program is otherwise looked for in the current folder first, which is the agent's.
  return {
    ...DEFAULTS,
    ...Object.fromEntries(needed),
    NODEFAULTCURRENTDIRECTORYINEXEPATH: "1",
    ...upperCased(variables),
  };
}

/** The files that a program's name can mean, in order. */
export function windowsProgramCandidates(program: string, cwd: string, variables: Variables): string[] {
  const { PATH = "", PATHEXT = "" } = withWindowsDefaults(variables, {});
  const extensions = PATHEXT.toLowerCase().split(";").filter(Boolean);
  const names = extensions.includes(win32.extname(program).toLowerCase())
    ? [program]
    : extensions.map((extension) => program + extension);
  const folders = /[\\/:]/.test(program)
    ? [cwd]
    : PATH.split(";")
        .map((folder) => folder.replaceAll('"', ""))
        .filter(Boolean);
  return folders.flatMap((folder) => names.map((name) => win32.resolve(cwd, folder, name)));
}

/** One spelling for each file. A spelling that Windows would read as something else is refused. */
export function anchorWindowsPath(name: string, cwd: string, home: string): string {
  const refuse = (cause: string): never => {
    throw new PaddockError("invalid_argument", `${name} ${cause}.`, "Use a plain path, such as C:\\project\\file.txt.");
  };
  const plain = name
    .replaceAll("/", "\\")
    .replace(/^\\\\\?\\UNC\\/i, "\\\\")
    .replace(/^\\\\\?\\(?=[a-z]:\\)/i, "");
  if (/^\\(\\[.?]|\?\?)\\/.test(plain)) refuse("names a device");
  if (/^[a-z]:(?!\\)/i.test(plain)) refuse("depends on a drive's current folder");
  const path = win32.resolve(
    cwd,
    plain.replace(/^~(?=\\|$)/, () => home),
  );
  const { root } = win32.parse(path);
  // Merely looking at a share sends it the person's login.
  if (root.startsWith("\\\\") && root.toLowerCase() !== win32.parse(cwd).root.toLowerCase())
    refuse("is on another network share");
  for (const part of path.slice(root.length).split("\\")) {
    if (RESERVED.test(part)) refuse(`holds the reserved name ${part}`);
    if (/[. ]$|:/.test(part)) refuse("has a colon in a name, or a dot or space at the end of one");
  }
  return path.replace(/^[a-z]:/, (drive) => drive.toUpperCase());
}
