import type { Grant } from "../../protocol/grants.ts";
import { PROFILES } from "./profiles.ts";
import { holdsSecret, isSecretKey, isSecretName, removeSecrets } from "./secret-patterns.ts";
import type { Settings } from "./settings.ts";

export type Variables = Readonly<Record<string, string | undefined>>;

// git refuses to start when one of its numbered settings is missing.
const GIT_SETTING = /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)$/;
/** These hold many options, of which one may be a password. They lose that one alone. */
const OPTION_LIST = /_(OPTS|OPTIONS|ARGS|FLAGS)$/;
const AGENT_SOCKET =
  /^(SSH_AUTH_SOCK|SSH_AGENT_PID|(SSH|GIT|SUDO)_ASKPASS|GPG_AGENT_INFO|GNOME_KEYRING_\w+|DBUS_\w+|DOCKER_HOST|CONTAINER_HOST|(WAYLAND_)?DISPLAY|XAUTHORITY|SESSION_MANAGER|TMUX(_PANE)?|STY|NVIM|KITTY_LISTEN_ON|SWAYSOCK|I3SOCK|VSCODE_(IPC|GIT)_\w+|\w+_UNIX_SOCKET)$/;

function isSecretVariable(name: string, value: string): boolean {
  if (GIT_SETTING.test(name)) return holdsSecret(value) || (name.includes("_KEY_") && isSecretGitKey(value));
  return isSecretName(name) || AGENT_SOCKET.test(name) || (holdsSecret(value) && !OPTION_LIST.test(name));
}

function isSecretGitKey(key: string): boolean {
  return isSecretKey(key.slice(key.lastIndexOf(".") + 1)) && !/\.signingkey$/i.test(key);
}

function secretNames(inherited: Variables): string[] {
  const names = Object.keys(inherited).filter((name) => isSecretVariable(name, inherited[name] ?? ""));
  const gitSettings = Object.keys(inherited).filter((name) => GIT_SETTING.test(name));
  return names.some((name) => GIT_SETTING.test(name)) ? [...names, ...gitSettings] : names;
}

/** A name, or a pattern in which `*` stands for anything. */
function matches(name: string, patterns: string[]): boolean {
  return patterns.some((pattern) => {
    const literals = pattern.split("*").map((part) => part.replace(/\W/g, "\\$&"));
    return new RegExp(`^${literals.join(".*")}$`).test(name);
  });
}

export function definedVariables(variables: Variables): Record<string, string> {
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])),
  );
}

export function isRemoved(name: string, settings: Settings): boolean {
  return matches(name, settings.environment.remove);
}

export function isPassed(name: string, settings: Settings): boolean {
  return matches(name, settings.environment.pass);
}

/** Paddock's own secrets are the keys to its console. */
export function isPaddocksOwn(name: string): boolean {
  return /^(PADDOCK|LOCAL_SHELL_MCP)_/i.test(name);
}

/** Where a variable such as SSH_AUTH_SOCK points. It comes back with the grant of that socket. */
export function socketNamedBy(name: string, inherited: Variables): string | undefined {
  return AGENT_SOCKET.test(name) ? inherited[name]?.replace(/^unix:(\/\/|path=)/, "") : undefined;
}

/** What a sandboxed program inherits. `provided` is the sandbox's own: its temporary folder, caches and proxy. */
export function sandboxEnvironment(
  settings: Settings,
  inherited: Variables,
  provided: Variables,
  grants: readonly Grant[] = [],
): Record<string, string> {
  const { set } = settings.environment;
  const { hidesSecrets } = PROFILES[settings.profile];
  const secret = new Set(hidesSecrets ? secretNames(inherited) : []);
  const isGranted = (name: string): boolean =>
    grants.some(({ kind, target }) =>
      kind === "env" ? target === name : kind === "socket" && target === socketNamedBy(name, inherited),
    );

  const environment: Record<string, string> = {};
  for (const [name, value] of Object.entries(definedVariables({ ...inherited, ...provided }))) {
    if (isRemoved(name, settings)) continue;
    const isWhole = !hidesSecrets || isPassed(name, settings) || isGranted(name);
    if (isWhole || !(secret.has(name) || OPTION_LIST.test(name))) environment[name] = value;
    // The sandbox builds some of its own variables on the person's, as it does GIT_SSH_COMMAND.
    else if (name in provided || !secret.has(name)) environment[name] = removeSecrets(value);
  }
  return { ...environment, ...set };
}

/** The variables that programs get only in part or not at all, and that a grant would give them. */
export function withheldNames(
  settings: Settings,
  inherited: Variables,
  provided: Variables,
  grants: readonly Grant[],
): string[] {
  const names = Object.keys(inherited).filter((name) => !isPaddocksOwn(name));
  const everyName = names.map((target): Grant => ({ kind: "env", target }));
  const whole = sandboxEnvironment(settings, inherited, provided, everyName);
  const given = sandboxEnvironment(settings, inherited, provided, grants);
  return names.filter((name) => given[name] !== whole[name]).toSorted();
}
