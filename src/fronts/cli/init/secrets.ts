import { isRealEnvFile } from "../../../explain/readable-env-files.ts";
import { trackedPaths } from "../../../explain/git/tracked.ts";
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

/** The entries of `deny` that hide the project's secret files. */
export function findSecrets(survey: Survey): string[] {
  const { disk, entries, notes } = survey;
  const found: string[] = [];
  const tracked = trackedPaths(disk, survey.top);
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
