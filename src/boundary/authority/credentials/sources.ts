// Gets a token from where the person keeps it. No error repeats anything that a source gave.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, sep } from "node:path";
import { PaddockError } from "../../../base/errors.ts";
import { KIB } from "../../../base/limits.ts";
import { commandLine } from "../../../base/text.ts";
import { DiskSnapshot, readSmallFile } from "../../../os/disk.ts";
import { sealDescriptors } from "../../../os/libc.ts";
import { absolutePath } from "../../../os/paths.ts";
import { isExecutable, isSteerable, trustedFolders } from "../../launch/launchers.ts";
import type { Credential, TokenSource } from "../../policy/credentials/credential.ts";
import type { Variables } from "../../policy/environment.ts";

/** A password manager may ask the person first. */
const COMMAND_MS = 120_000;
const MAX_TOKEN_BYTES = 16 * KIB;

export interface Person {
  home: string;
  inherited: Variables;
}

export function npmrcOf({ home, inherited }: Person): string {
  return inherited.NPM_CONFIG_USERCONFIG || inherited.npm_config_userconfig || join(home, ".npmrc");
}

export function describeSource(source: TokenSource): string {
  if ("env" in source) return `the variable ${source.env}`;
  if ("command" in source) return `the command ${commandLine(source.command)}`;
  return "file" in source ? `the file ${source.file}` : "your .npmrc";
}

function failure({ name }: Credential, cause: string, hint: string = "The person can mend that."): PaddockError {
  return new PaddockError("not_found", `The credential ${name} has no token: ${cause}.`, hint);
}

function checked(credential: Credential, source: TokenSource, text: string): string {
  const token = text.trim();
  const where = describeSource(source);
  if (token === "") throw failure(credential, `${where} ${"command" in source ? "printed nothing" : "is empty"}`);
  if (/[^ -~\r\n]/.test(token)) throw failure(credential, `${where} holds a character that is not plain ASCII`);
  if (/[\r\n]/.test(token)) throw failure(credential, `${where} holds more than one line`);
  if (/^(["']).*\1$/.test(token)) throw failure(credential, `${where} holds quotation marks around the token`);
  if (/^(export )?[A-Z][A-Z\d]*_[A-Z\d_]+=[^=]/.test(token))
    throw failure(credential, `${where} holds NAME=value, and not the token alone`);
  return token;
}

function tokenInNpmrc(host: string, person: Person): string | undefined {
  const lines = readSmallFile(npmrcOf(person))?.toString().split("\n") ?? [];
  const entries = lines.map((line) => /^\s*\/\/([^/:]+)\S*:_authToken\s*=\s*"?([^"\s]*)/.exec(line));
  const value = entries.findLast((entry) => entry?.[1] === host)?.[2];
  return value?.replace(/\$\{(\w+)\}/g, (_, name: string) => person.inherited[name] ?? "");
}

function storedText(credential: Credential, source: TokenSource, person: Person): string | undefined {
  if ("env" in source) return person.inherited[source.env] || undefined;
  if ("npmrc" in source) return tokenInNpmrc(source.npmrc, person);
  if (!("file" in source) || !existsSync(source.file)) return undefined;
  const bytes = readSmallFile(source.file, MAX_TOKEN_BYTES);
  if (!bytes) throw failure(credential, `${source.file} cannot be read, or is not a file of at most 16 KiB`);
  return bytes.toString();
}

export type FoundToken = { source: TokenSource; token: string } | { source: { command: string[] }; token?: undefined };

/** The first source that is there. A command is not run. Throws when there is none, or it holds no token. */
export function findToken(credential: Credential, person: Person): FoundToken {
  for (const source of credential.sources) {
    if ("command" in source) return { source };
    const text = storedText(credential, source, person);
    if (text !== undefined) return { source, token: checked(credential, source, text) };
  }
  const places = credential.sources.map(describeSource).join(" or ");
  throw failure(credential, `there is none in ${places}`, "A variable counts as it was when the session started.");
}

/** It runs with the person's rights, so neither the program nor its folder may be the agent's choice. */
export async function tokenFromCommand(
  credential: Credential,
  source: { command: string[] },
  { home, inherited }: Person,
  writableRoots: readonly string[],
  signal: AbortSignal,
): Promise<string> {
  const [name = "", ...args] = source.command;
  const folders = trustedFolders(inherited.PATH, writableRoots);
  const inHome = (path: string): string => absolutePath(path, { cwd: home, home });
  const program = (name.includes(sep) ? [inHome(name)] : folders.map((folder) => join(folder, name))).find(
    isExecutable,
  );
  if (program === undefined) throw failure(credential, `the program ${name} was not found`);
  const disk = new DiskSnapshot();
  const steerable = [program, ...args.map(inHome)].find((path) => isSteerable(disk, path, writableRoots));
  if (steerable !== undefined && existsSync(steerable))
    throw failure(credential, `its command would run outside the sandbox, and the agent can change ${steerable}`);

  sealDescriptors();
  const options = { cwd: home, env: { ...inherited, PATH: folders.join(delimiter) }, timeout: COMMAND_MS, signal };
  const output = await new Promise<string>((resolve, reject) => {
    const child = execFile(program, args, options, (error, stdout) => {
      if (!error) return resolve(stdout);
      const how = error.killed ? "did not finish in two minutes" : `failed (${error.signal ?? error.code})`;
      reject(failure(credential, `${describeSource(source)} ${how}`, "The person can run it to see why."));
    });
    child.stdin?.end();
  });
  // Password managers print notes below the secret.
  return checked(credential, source, output.trimStart().split("\n")[0] ?? "");
}
