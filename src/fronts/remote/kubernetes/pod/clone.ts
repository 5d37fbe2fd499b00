// Clones a session's repository. This runs before there is a sandbox, so git runs nothing that the repository brings.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { messageOf, PaddockError } from "../../../../base/errors.ts";
import { PORTS } from "../repository.ts";

const MAX_ERROR_TEXT = 1000;
const SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "submodule.recurse=false"];
// The text is fixed. The login reaches it in variables, and so is in no argument and in no file.
const HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$PADDOCK_GIT_USER" "$PADDOCK_GIT_PASSWORD"; }; f`;

interface Remote {
  /** With no password. */
  url: string;
  settings: string[];
  variables: Record<string, string>;
}

function remoteOf(repository: string): Remote {
  const url = /^https?:/.test(repository) ? new URL(repository) : undefined;
  if (!url || (!url.username && !url.password)) return { url: repository, settings: [], variables: {} };
  return {
    url: url.origin + url.pathname,
    // The empty helper switches off the image's own, which might store the login.
    settings: ["credential.helper=", `credential.${url.origin}.helper=${HELPER}`],
    variables: {
      PADDOCK_GIT_USER: decodeURIComponent(url.username),
      PADDOCK_GIT_PASSWORD: decodeURIComponent(url.password),
    },
  };
}

/** Resolves with what git complained of, or undefined if it succeeded. */
async function runGit(
  { settings, variables }: Remote,
  args: string[],
  signal: AbortSignal,
): Promise<string | undefined> {
  const options = [...SETTINGS, ...settings].flatMap((setting) => ["-c", setting]);
  const env = {
    GIT_SSH_COMMAND: "ssh -o BatchMode=yes",
    ...process.env,
    ...variables,
    GIT_ALLOW_PROTOCOL: Object.keys(PORTS).join(":"),
    GIT_TERMINAL_PROMPT: "0",
    GIT_ASKPASS: "",
  };
  const child = spawn("git", [...options, ...args], { env, signal, stdio: ["ignore", "ignore", "pipe"] });
  let text = "";
  child.stderr.setEncoding("utf8").on("data", (more: string) => (text = (text + more).slice(-4 * MAX_ERROR_TEXT)));
  try {
    await once(child, "close");
  } catch (error) {
    return `git did not run: ${messageOf(error)}`;
  }
  if (child.exitCode === 0) return undefined;
  // git shows what the server says, and that may repeat the token.
  const token = variables.PADDOCK_GIT_PASSWORD || variables.PADDOCK_GIT_USER;
  return (token ? text.replaceAll(token, "***") : text).trim().slice(-MAX_ERROR_TEXT);
}

export interface CloneSource {
  repository: string;
  ref: string | undefined;
  followsRedirects: boolean;
}

export async function clone(
  { repository, ref, followsRedirects }: CloneSource,
  folder: string,
  signal: AbortSignal,
): Promise<void> {
  const remote = remoteOf(repository);
  if (!followsRedirects) remote.settings.push("http.followRedirects=false");
  const git = (...args: string[]): Promise<string | undefined> => runGit(remote, args, signal);
  const options = ["--quiet", "--no-recurse-submodules"];
  const failure = await git("clone", ...options, ...(ref ? ["--no-checkout"] : []), "--", remote.url, folder);
  if (failure !== undefined)
    throw new PaddockError(
      "io_error",
      `The clone of ${remote.url} failed: ${failure}`,
      !followsRedirects && /error: 30\d/.test(failure)
        ? "This server follows no redirects. Give the repository's final URL, which often ends in .git."
        : "Check the URL. A private repository needs a token, as in https://USER:TOKEN@host/path.",
    );
  if (!ref || (await git("-C", folder, "checkout", ...options, ref, "--")) === undefined) return;

  // A clone leaves out such refs as those of pull requests.
  const missing =
    (await git("-C", folder, "fetch", ...options, "--", "origin", ref)) ??
    (await git("-C", folder, "checkout", ...options, "--detach", "FETCH_HEAD"));
  if (missing !== undefined)
    throw new PaddockError(
      "not_found",
      `The ref ${ref} cannot be checked out: ${missing}`,
      "It is a branch, tag or commit.",
    );
}
