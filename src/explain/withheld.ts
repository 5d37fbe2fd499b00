// Failures for want of a variable or a token that the sandbox withholds. They are named, and never shown.
import { socketNamedBy } from "../boundary/policy/environment.ts";
import { expandLocation } from "../boundary/policy/secrets.ts";
import type { Denial } from "../protocol/grants.ts";
import { isBlockedSocket, socketDenial } from "./denials.ts";
import { type Login, LOGINS } from "./logins.ts";
import { commandText, type Explanation, realPathOf, type Scene } from "./scene.ts";

/** A line that names a variable must also say that it lacks one, or it may be a mere listing. */
const LACKING =
  /\b(not|no|set|unset|unbound|undefined|missing|empty|null|required?s?|must|needs?|provide|specify|export|invalid|failed|KeyError|NotPresent)\b/i;
/** How a shell, and most languages, read a variable. The name follows. */
const READING = String.raw`(?:\$\{?(?:env[.:])?|printenv +|(?:env|environ|getenv|ENV)(?:\.get|\.fetch|::var)?(?:\.|[[(]\s*["']))`;
const MAX_LINE_LENGTH = 1500;

export interface Withheld {
  /** A grant would give these. */
  names: string[];
  /** The configuration removes these. */
  removed: string[];
}

function wordPattern(name: string, before: string, after: string = String.raw`(?!\w)`): RegExp {
  return new RegExp(before + name.replace(/\W/g, "\\$&") + after);
}

function isReadBy(text: string, name: string): boolean {
  return text.includes(name) && wordPattern(name, READING).test(text);
}

/** A script may give the variable a value of its own. */
function isSetBy(script: string, name: string): boolean {
  return wordPattern(name, String.raw`(?<![\w$])`, String.raw`=(?!"?\$)`).test(script);
}

function isMissedIn(output: string, name: string): boolean {
  if (!output.includes(name)) return false;
  const word = wordPattern(name, String.raw`(?<!\w)`);
  return output.split("\n").some((line) => line.length < MAX_LINE_LENGTH && word.test(line) && LACKING.test(line));
}

function variablesDenial(names: string[]): Denial {
  const target = names.join(", ");
  return { kind: "env", target, request: { reason: `The sandbox withholds ${target}`, env: names } };
}

/** The name of a socket is of no use without the socket, whose grant brings it back. */
function namedDenials(names: string[], scene: Scene): Denial[] {
  const sockets: Denial[] = [];
  const plain: string[] = [];
  for (const name of names) {
    const socket = socketNamedBy(name, scene.inherited);
    const path = socket && realPathOf(socket, scene);
    if (path && isBlockedSocket(path, scene)) sockets.push(socketDenial(path, scene));
    else plain.push(name);
  }
  return plain.length > 0 ? [variablesDenial(plain), ...sockets] : sockets;
}

/** A file may hold a token, or name the variable that does. One request then gives both. */
function fileDenial(path: string, names: string[], scene: Scene): Denial | undefined {
  const rule = scene.rules.ruleFor(path);
  const isWithheld = rule.access === "deny" || (rule.redacted !== undefined && rule.reason === "secret");
  if (scene.disk.entry(path).kind === "absent" || !scene.hostAllows("read", path)) return undefined;
  if (isWithheld && !scene.isGrantable(path)) return { kind: "read", target: path };

  const text = scene.disk.read(path) ?? "";
  const env = names.filter((name) => isReadBy(text, name));
  if (!isWithheld) return env.length > 0 ? variablesDenial(env) : undefined;
  const reason = `The sandbox withholds the login in ${path}`;
  return { kind: "read", target: path, request: { reason, read: [path], env: env.length > 0 ? env : undefined } };
}

function loginDenials({ files, variables }: Login, names: string[], scene: Scene): Denial[] {
  const spellings = files.flatMap((file) =>
    /^[~$]/.test(file) ? expandLocation(file, scene.home, scene.inherited) : [file],
  );
  const paths = new Set(spellings.flatMap((file) => realPathOf(file, scene) ?? []));
  const own = names.filter((name) => variables?.test(name));
  return [
    ...(own.length > 0 ? [variablesDenial(own)] : []),
    ...[...paths].flatMap((path) => fileDenial(path, names, scene) ?? []),
  ];
}

export function withheldDenials(output: string, { names, removed }: Withheld, scene: Scene): Denial[] {
  const logins = LOGINS.filter(({ error, command }) => error.test(output) && (command?.test(scene.script) ?? true));
  // A script may read a variable and fail for another cause, so its source counts only when a login was refused.
  const source = /\b40[13]\b|unauthori[sz]ed|authenticat/i.test(output) ? commandText(scene) : scene.script;
  // Node and Python print the line that failed.
  const text = /\bundefined\b|NoneType/.test(output) ? `${source}\n${output}` : source;
  const isWanted = (name: string): boolean =>
    (isMissedIn(output, name) || isReadBy(text, name)) && !isSetBy(scene.script, name);
  return [
    ...logins.flatMap((login) => loginDenials(login, names, scene)),
    ...namedDenials(names.filter(isWanted), scene),
    ...removed.filter(isWanted).map((name): Denial => ({ kind: "env", target: name })),
  ];
}

/** A command that reads a withheld variable often succeeds, with the wrong result. */
export function withheldHint(script: string, withheld: () => Withheld): Explanation {
  if (!new RegExp(`${READING}[A-Za-z]`).test(script)) return { denied: [] };
  const env = withheld().names.filter((name) => isReadBy(script, name) && !isSetBy(script, name));
  if (env.length === 0) return { denied: [] };
  const hint = `The sandbox withholds ${env.join(", ")}. request_access with ${JSON.stringify({ env })} asks the person.`;
  return { denied: [], hint };
}
