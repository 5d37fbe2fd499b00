// Which write grant is the smallest that works depends on what the program was doing, which its error tells.
import { basename, dirname } from "node:path";
import { showsHost } from "../boundary/policy/rules.ts";
import { ancestorsOf, isWithin } from "../os/paths.ts";
import type { AccessRequest } from "../protocol/grants.ts";
import type { Scene } from "./scene.ts";

const REMOVING = /^(rm|rmdir|unlink):|\b(remove|unlink|rmdir|delete)\b/i;
const LINKING = /^(mv|ln|mkfifo|mktemp):|\b(rename|move|symlink|link|bind|listen|mk[ds]temp|temporary|lock)\b/i;
const MAKING_FOLDER = /\bmkdir\b|\b(creat|mak)\w* (\w+ ){0,2}(director(y|ies)|folder)/i;
const OPENING = /^(touch|tee):|\bopen\b|regular file|for writing|cannot create/i;
/** These fail when the folder is there already, as it is after a grant. */
const PLAIN_MKDIR = /\bmkdir +(?!-\w*p|--parents)|\bmkdirSync\([^,)]*\)|\bos\.mkdir\(/;
const RANDOM_NAME = /te?mp|\d{3}|[a-z][A-Z\d].*[A-Z]|[A-Z]\d|\d[A-Za-z]/;

/** An error without the paths in it, whose names may be any words. */
function wordingOf(line: string): string {
  return line.replace(/(?<!\S)\S*\/\S*|(?<!\w)['"‘][^'"’]*['"’]/g, "");
}

/** Python's errors, and a shell's, do not say what was to be made. */
function isFile(wording: string, name: string, script: string): boolean {
  if (script.includes(`${name}/`)) return false;
  const isRedirected = script.split(">").some(
    (after, index) =>
      index > 0 &&
      after
        .trim()
        .split(/[\s;&|]/)[0]
        ?.includes(name),
  );
  return OPENING.test(wording) || isRedirected || /.\.[a-z]\w{1,4}$/i.test(name);
}

export function isRemoval(line: string): boolean {
  return REMOVING.test(wordingOf(line));
}

/**
 * For a path that no protection covers. Undefined when only the whole home folder would do.
 *
 * A grant makes what is absent, so it can name the very file or folder, unless the program picks a new name each time
 * or must make the entry itself.
 */
export function smallestWrite(
  line: string,
  path: string,
  scene: Scene,
): Pick<AccessRequest, "write" | "create"> | undefined {
  const { disk, home, script, rules } = scene;
  const wording = wordingOf(line);
  const firstAbsent = [path, ...ancestorsOf(path)].findLast((part) => disk.entry(part).kind === "absent");
  const folder = dirname(firstAbsent ?? path);
  const inFolder = isWithin(home, folder) ? undefined : { write: [folder] };
  const changesFolder = REMOVING.test(wording) || LINKING.test(wording);
  if (firstAbsent === undefined) return changesFolder ? inFolder : { write: [path] };

  const name = basename(firstAbsent);
  const isNamed = script.includes(name);
  if (name.includes("XXX") || (!isNamed && RANDOM_NAME.test(name))) return inFolder;
  if (firstAbsent !== path) return { write: [firstAbsent] };
  if (MAKING_FOLDER.test(wording)) return (PLAIN_MKDIR.test(script) && inFolder) || { write: [path] };
  if (changesFolder) return inFolder;
  if (!isFile(wording, name, script)) return inFolder ?? { write: [path] };
  // A file that the program names by itself is seldom the only one.
  const isAlone = isNamed && showsHost(rules.ruleFor(path));
  return (!isAlone && inFolder) || { write: [path], create: "file" };
}
