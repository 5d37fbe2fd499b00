// The hosts that a project's packages come from. Of a URL only the host is kept, since the rest may hold a token.
import { MIB } from "../../../base/limits.ts";
import { normalizeHost, smallestPattern } from "../../../boundary/policy/hosts.ts";
import type { Finding, Survey } from "./survey.ts";

const MAX_LOCK_FILE_BYTES = 32 * MIB;
const MAX_LINE_LENGTH = 4000;
const TRAILING_COMMENT = /\s#.*/;
const URL_IN_TEXT = /https?:\/\/[^\s"'<>,)}]+/g;

/** By a file's name, the lines whose URLs are sources of packages. Others name home pages and the like. */
const SOURCES: [name: RegExp, line: RegExp][] = [
  [/(^|\/)(package-lock|npm-shrinkwrap)\.json$/, /"resolved":\s*"[^"]*/g],
  [/(^|\/)(yarn\.lock|pnpm-lock\.yaml)$/, /\b(resolved|tarball:) .*/g],
  [/(^|\/)(\.npmrc|\.yarnrc|\.yarnrc\.yml|bunfig\.toml)$/, /registry(Server)?"?[ =:].*/gi],
  [/(^|\/)(uv\.lock|poetry\.lock|pdm\.lock|uv\.toml|pyproject\.toml|Pipfile)$/, /\b(url|registry) *=.*/g],
  [/(^|\/)(requirements[^/]*\.(txt|in)|pip\.(conf|ini))$/, /(^-i |index-url|find-links| @ ).*/g],
  [/(^|\/)\.cargo\/config(\.toml)?$/, /\b(index|registry) *=.*/g],
  [/(^|\/)Cargo\.lock$/, /^source = "(sparse|git)\+.*/g],
  [/(^|\/)Gemfile(\.lock)?$/, /^\s*(source|remote:) .*/g],
  [/(^|\/)(build|settings)\.gradle(\.kts)?$/, /\bmaven *[({].*/g],
  [/(^|\/)gradle-wrapper\.properties$|(^|\/)maven-wrapper\.properties$/, /^(distribution|wrapper)Url=.*/g],
  [/(^|\/)nuget\.config$/i, /<add .*/g],
];

function hostOf(url: string): string | undefined {
  if (!URL.canParse(url)) return undefined;
  const { hostname, port, protocol } = new URL(url);
  const host = normalizeHost(hostname);
  // A bare word is more likely a variable, or the user's name before a password with a slash in it.
  if (host === undefined || !/[.:]|^localhost$/.test(host)) return undefined;
  return smallestPattern({ host, port: Number(port) || (protocol === "https:" ? 443 : 80) });
}

function hostsIn(text: string, wanted: RegExp): string[] {
  const hosts = new Set<string>();
  for (const whole of text.split(/[\r\n]/)) {
    const line = whole.slice(0, MAX_LINE_LENGTH).replaceAll("\\:", ":");
    if (!line.includes("://") || /^\s*[#;]/.test(line)) continue;
    const urls = line.replace(TRAILING_COMMENT, "").match(wanted)?.join(" ").match(URL_IN_TEXT) ?? [];
    for (const host of urls.map(hostOf)) if (host !== undefined) hosts.add(host);
  }
  return [...hosts];
}

/** Maven's repositories, whose URL is on a line of its own. */
function hostsInPom(text: string): string[] {
  const repositories = text.split(/<(?:repositories|pluginRepositories)>/).slice(1);
  return repositories.flatMap((rest) => hostsIn(rest.split(/<\/\w*epositories>/, 1).join(""), /<url>[^<]*/g));
}

export function findRegistries(survey: Survey): Finding<string>[] {
  return survey.entries
    .filter(({ isTestData }) => !isTestData)
    .flatMap((entry) => {
      const [, wanted] = SOURCES.find(([name]) => name.test(entry.shown)) ?? [];
      const hosts = wanted ? hostsIn(survey.read(entry, MAX_LOCK_FILE_BYTES), wanted) : [];
      if (entry.name === "pom.xml") hosts.push(...hostsInPom(survey.read(entry)));
      return hosts.map((value) => ({ value, source: entry.shown }));
    });
}
