// git's GIT_SSH_COMMAND inside the sandbox. It runs the command that git would have run, and gives ssh the proxy unless
// its settings name one.
import { spawnSync } from "node:child_process";
import { shellQuote } from "../../base/text.ts";

const [proxyCommand = "", inherited = "", ...args] = process.argv.slice(2);

function personsCommand(): string {
  if (inherited !== "") return inherited;
  const { status, stdout } = spawnSync("git", ["config", "core.sshCommand"], { encoding: "utf8" });
  return status === 0 && stdout.trim() !== "" ? stdout.trim() : shellQuote(process.env.GIT_SSH ?? "ssh");
}

const command = personsCommand();
const shellArguments = (options: string[]): string[] => ["-c", `${command} "$@"`, command, ...options, ...args];

function lacksProxy(): boolean {
  // Any other program may not take ssh's options.
  if (!/(^|[\s/'"])ssh(['"]?\s|['"]?$)/.test(command)) return false;
  const { stdout } = spawnSync("sh", shellArguments(["-G"]), { encoding: "utf8" });
  return /^hostname /m.test(stdout) && !/^proxy(command|jump) /m.test(stdout);
}

const options = lacksProxy() ? ["-o", `ProxyCommand=${proxyCommand}`] : [];
process.exitCode = spawnSync("sh", shellArguments(options), { stdio: "inherit" }).status ?? 255;
