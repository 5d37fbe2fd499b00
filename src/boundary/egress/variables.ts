import type { Variables } from "../policy/environment.ts";
import { commandLine } from "../../base/text.ts";
import { entryPoint } from "../../os/locations.ts";

const inBothCases = (variables: Record<string, string>): Record<string, string> =>
  Object.fromEntries(
    Object.entries(variables).flatMap(([name, value]) => [
      [name, value],
      [name.toUpperCase(), value],
    ]),
  );

export function sshProxyCommand(port: number): string {
  return `${commandLine([process.execPath, entryPoint("connect")]).replaceAll("%", "%%")} ${port} %h %p`;
}

/** What makes programs use the proxy. `direct` are the hosts that they reach without it. */
export function proxyVariables(port: number, direct: readonly string[], inherited: Variables): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
  const java = ["http", "https"].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`);
  return {
    // An http:// URL even for all_proxy: Python's libraries fail at once on a SOCKS one.
    ...inBothCases({ http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: direct.join(",") }),
    // These win over a proxy that a settings file names.
    npm_config_proxy: url,
    npm_config_https_proxy: url,
    PIP_PROXY: url,
    CARGO_HTTP_PROXY: url,
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    // These programs ignore the usual variables.
    NODE_USE_ENV_PROXY: "1",
    JAVA_TOOL_OPTIONS: [inherited.JAVA_TOOL_OPTIONS ?? [], java].flat().join(" "),
    GIT_SSH_COMMAND: commandLine([
      process.execPath,
      entryPoint("git-ssh"),
      sshProxyCommand(port),
      inherited.GIT_SSH_COMMAND ?? "",
    ]),
  };
}
