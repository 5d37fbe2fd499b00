import { PROFILES } from "./profiles.ts";
import { hasUrlLogin } from "./redact.ts";
import type { Settings } from "./settings.ts";

export type Variables = Readonly<Record<string, string | undefined>>;

// Whole words only, so that GIT_AUTHOR_NAME and TOKENIZERS_PARALLELISM stay.
const SECRET_NAME =
  /(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(API|ACCESS|PRIVATE|SECRET)KEY)(_|$)|(^|_)(KEYS?|PASS|PAT|PIN|AUTH|COOKIE|DSN|JWT|WEBHOOK)(_|$)|_PWD$|^(BW|OP)_SESSION/i;
// git refuses to start when one of its numbered settings is missing.
const GIT_SETTING = /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)$/;
const SECRET_VALUE =
  /-----BEGIN [A-Z ]*PRIVATE KEY|^(gh[pousr]_|github_pat_|glpat-|sk-(ant|proj)-|xox[abp]-)\S{10}|^authorization:/i;
const AGENT_SOCKET =
  /^(SSH_AUTH_SOCK|SSH_AGENT_PID|(SSH|GIT|SUDO)_ASKPASS|GPG_AGENT_INFO|GNOME_KEYRING_\w+|DBUS_\w+|DOCKER_HOST|CONTAINER_HOST|(WAYLAND_)?DISPLAY|XAUTHORITY|SESSION_MANAGER|TMUX(_PANE)?|STY|NVIM|KITTY_LISTEN_ON|SWAYSOCK|I3SOCK|VSCODE_(IPC|GIT)_\w+|\w+_UNIX_SOCKET)$/;

function secretNames(inherited: Variables): string[] {
  const names = Object.keys(inherited).filter((name) => {
    const value = inherited[name] ?? "";
    const secretName = SECRET_NAME.test(name) && !GIT_SETTING.test(name);
    return secretName || AGENT_SOCKET.test(name) || SECRET_VALUE.test(value) || hasUrlLogin(value);
  });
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

/** What a sandboxed program inherits. `provided` is the sandbox's own: its temporary folder, caches and proxy. */
export function sandboxEnvironment(
  settings: Settings,
  inherited: Variables,
  provided: Variables,
  grantedSockets: readonly string[] = [],
): Record<string, string> {
  const { pass, remove, set } = settings.environment;
  const secret = new Set(PROFILES[settings.profile].hidesSecrets ? secretNames(inherited) : []);
  const isGranted = (name: string): boolean =>
    AGENT_SOCKET.test(name) && grantedSockets.includes(inherited[name]?.replace(/^unix:(\/\/|path=)/, "") ?? "");
  const kept = Object.entries(inherited).filter(
    ([name]) => !secret.has(name) || matches(name, pass) || isGranted(name),
  );
  const all = Object.entries({ ...Object.fromEntries(kept), ...provided });
  return definedVariables({ ...Object.fromEntries(all.filter(([name]) => !matches(name, remove))), ...set });
}
