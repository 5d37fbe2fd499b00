// Sets programs in the sandbox up to send the stand-ins, and to trust the proxy that replaces them.
import { readSmallFile } from "../../../os/disk.ts";
import { BUNDLE_VARIABLES, certificatesIn, EXTRA_VARIABLES, javaTrustStore } from "../../egress/credentials/trust.ts";
import type { SharedFiles } from "../../launch/shared-files.ts";
import { type Credential, urlHosts } from "../../policy/credentials/credential.ts";
import type { Variables } from "../../policy/environment.ts";
import { splitPort } from "../../policy/hosts.ts";
import { redact } from "../../policy/redact/index.ts";
import { npmrcOf, type Person } from "./sources.ts";

type Setting = [key: string, value: string];

const JAVA_STORE = "trust-store.jks";

/** Writes the bundles. Returns the variables that name them. */
export function shareTrust(
  files: SharedFiles,
  authority: string,
  roots: readonly string[],
  inherited: Variables,
): Record<string, string> {
  const own = (names: string[]): string[] => certificatesIn(names.map((name) => inherited[name]));
  const all = [...new Set([authority, ...roots, ...own(BUNDLE_VARIABLES)])];
  const bundle = files.write("roots.pem", `${all.join("\n")}\n`);
  const extra = files.write("extra-roots.pem", `${[authority, ...own(EXTRA_VARIABLES)].join("\n")}\n`);
  files.write(JAVA_STORE, javaTrustStore(all));
  return Object.fromEntries([
    ...BUNDLE_VARIABLES.map((name): Setting => [name, bundle]),
    ...EXTRA_VARIABLES.map((name): Setting => [name, extra]),
  ]);
}

export function javaTrustOption(files: SharedFiles): string {
  return `-Djavax.net.ssl.trustStore="${files.pathOf(JAVA_STORE)}"`;
}

function gitSettings(credential: Credential): Setting[] {
  const helper = `!f() { test "$1" = get && echo username=x-access-token && echo password=$${credential.env[0]}; :; }; f`;
  // An empty value drops the person's own helpers, which would find nothing or ask.
  const helpers = urlHosts(credential).flatMap((host) =>
    ["", helper].map((value): Setting => [`credential.https://${host}.helper`, value]),
  );
  const [main] = urlHosts(credential);
  if (!credential.isGitHub || main === undefined) return helpers;
  const [name] = splitPort(main);
  const urls = [`ssh://git@${name}/`, `ssh://git@${name}:22/`, `git+ssh://git@${name}/`, `ssh://git@ssh.${name}:443/`];
  const remotes = [`git@${name}:`, `git@${name}:/`, ...urls];
  return [...helpers, ...remotes.map((remote): Setting => [`url.https://${main}/.insteadOf`, remote])];
}

/** This is how `git -c` reaches the programs that git starts. It leaves the person's GIT_CONFIG_COUNT alone. */
export function gitVariables(credentials: readonly Credential[], inherited: Variables): Record<string, string> {
  const settings = credentials.filter(({ client }) => client === "git").flatMap(gitSettings);
  const words = settings.map(([key, value]) => `'${key}=${value}'`);
  if (words.length === 0) return {};
  return { GIT_CONFIG_PARAMETERS: [inherited.GIT_CONFIG_PARAMETERS || [], words].flat().join(" ") };
}

/** npm takes a token from a variable only under a name that `sh` drops, so it gets a copy of the person's .npmrc. */
export function shareNpmrc(
  files: SharedFiles,
  credentials: readonly Credential[],
  person: Person,
): Record<string, string> {
  const lines = credentials
    .filter(({ client }) => client === "npm")
    .flatMap((credential) => urlHosts(credential).map((host) => `//${host}/:_authToken=\${${credential.env[0]}}\n`));
  if (lines.length === 0) return {};
  const settings = redact("npm", readSmallFile(npmrcOf(person))?.toString() ?? "")?.text ?? "";
  const path = files.write("npmrc", `${settings}\n${lines.join("")}`);
  return { NPM_CONFIG_USERCONFIG: path, npm_config_userconfig: path };
}
