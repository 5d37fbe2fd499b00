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

/** The JVM ignores the usual variables. The person's own options stay, and come first. */
export function javaProxyVariables(
  port: number,
  hasAllowedHost: boolean,
  inherited: Variables,
  trustOptions: readonly string[] = [],
): Record<string, string> {
  const options = [
    `-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=${port}`,
    // Maven 3.9 reads the JVM's proxy options only when told to.
    "-Daether.connector.http.useSystemProperties=true",
    `-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=${port}`,
  ];
  const names = ["MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS"];
  // Only this one reaches every JVM, and each then prints it. So it waits until there is a host to reach.
  if (hasAllowedHost || trustOptions.length > 0 || inherited.JAVA_TOOL_OPTIONS) names.push("JAVA_TOOL_OPTIONS");
  // The others are split at every space, which a path may hold.
  const optionsIn = (name: string): string[] =>
    name === "JAVA_TOOL_OPTIONS" ? [...options, ...trustOptions] : options;
  return Object.fromEntries(names.map((name) => [name, [inherited[name] ?? [], optionsIn(name)].flat().join(" ")]));
}

/** What makes programs use the proxy. `direct` are the hosts that they reach without it. */
export function proxyVariables(port: number, direct: readonly string[], inherited: Variables): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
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
    NODE_USE_ENV_PROXY: inherited.NODE_USE_ENV_PROXY ?? "1",
    GIT_SSH_COMMAND: commandLine([
      process.execPath,
      entryPoint("git-ssh"),
      sshProxyCommand(port),
      inherited.GIT_SSH_COMMAND ?? "",
    ]),
  };
}
