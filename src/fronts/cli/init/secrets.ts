import { join } from "node:path";
import { MAX_INDEX_BYTES, SHA1_BYTES, SHA256_BYTES, visitIndex } from "../../../boundary/policy/git-index.ts";
import { gitFoldersOf } from "../../../boundary/policy/git.ts";
import { isRealEnvFile } from "../../../explain/readable-env-files.ts";
import { isSampleName } from "../../../boundary/policy/masks.ts";
import type { ProjectEntry, Survey } from "./survey.ts";

const SECRET_NAME =
  /^(id_(rsa|dsa|ecdsa|ed25519)|[._]netrc|\.pgpass|\.git-credentials|master\.key|\.?secrets?\.(json|ya?ml|toml))$|\.(p12|pfx|jks|tfstate(\.backup)?)$/;

/** Files that are secret only when they hold such text. A reference to a variable is no secret. */
const SECRET_CONTENT: [name: RegExp, content: RegExp][] = [
  [/\.(pem|key|p8)$/, /PRIVATE KEY-----|^[\da-f]{32,128}\s{0,2}$/],
  [
    /(credentials|secret|service[-_]?account|adminsdk|key).*\.json$|^auth\.json$/i,
    /"(private_key|client_secret|refresh_token|password)"/,
  ],
  [/^(\.npmrc|\.yarnrc\.yml|\.pypirc)$/, /(_auth|authToken|authIdent|password)[ \t]{0,9}[=:][ \t"']{0,9}[^\s"'$]/i],
];

function isSecret(entry: ProjectEntry, survey: Survey): boolean {
  const { path, name, isTestData } = entry;
  if (isRealEnvFile(path)) return true;
  if (isTestData || isSampleName(name)) return false;
  if (SECRET_NAME.test(name)) return true;
  return SECRET_CONTENT.some(([names, content]) => names.test(name) && content.test(survey.read(entry)));
}

/** A path as an entry of `deny`. What that list would take for a mistake, or a terminal would hide, becomes `*`. */
function denyEntry(path: string): string {
  return path.replace(/(?:[^\p{L}\p{M}\p{N}._/@+ -]|(?<![\p{L}\p{N}]) | (?![\p{L}\p{N}]))+/gu, "*");
}

/** Read from the index, since running git would run what the project's settings name. */
function trackedPaths({ disk, top }: Survey): Set<string> {
  const paths = new Set<string>();
  const [gitFolder] = gitFoldersOf(disk, top);
  const index = gitFolder && disk.readWhole(join(gitFolder, "index"), MAX_INDEX_BYTES);
  if (!index) return paths;
  // The index does not say which hash it uses, and the wrong length gives no real names.
  for (const hashBytes of [SHA1_BYTES, SHA256_BYTES])
    visitIndex(index, hashBytes, (entry) => paths.add(entry.name("utf8")));
  return paths;
}

/** The entries of `deny` that hide the project's secret files. */
export function findSecrets(survey: Survey): string[] {
  const { disk, entries, notes } = survey;
  const found: string[] = [];
  const tracked = trackedPaths(survey);
  for (const entry of entries.filter((candidate) => isSecret(candidate, survey))) {
    if (tracked.has(entry.shown))
      notes.add(
        `${entry.shown} is left out: git tracks it, so a deny would hinder git, and its history would show it.`,
      );
    else if (disk.stats(disk.realPath(entry.path))?.isFile()) found.push(denyEntry(entry.shown));
    else notes.add(`${entry.shown} is left out: it is no regular file, or its name is not UTF-8.`);
  }
  return [...new Set(found)];
}
