import { userInfo } from "node:os";
import { delimiter } from "node:path";
import { unless } from "../../base/errors.ts";
import { trustedFolders } from "../launch/launchers.ts";
import { runLauncher } from "../launch/run-launcher.ts";

/**
 * The PATH of the person's login shell, since desktop clients strip theirs. Folders that only this process has, such as
 * an active virtual environment, stay in front.
 */
export async function loginPath(home: string, writableRoots: readonly string[]): Promise<string> {
  const own = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const shell = process.env.SHELL || unless(["ERR_SYSTEM_ERROR"], () => userInfo().shell) || "/bin/sh";
  // Start-up files run unconfined, so they must find nothing of the agent's.
  const env = { ...process.env, PATH: trustedFolders(process.env.PATH, writableRoots).join(delimiter) };
  // Interactive too: version managers are set up in files that only such a shell reads.
  const { output } = await runLauncher([shell, "-i", "-l", "-c", String.raw`printf '\n<PATH>%s\n' "$PATH"`], {
    env,
    cwd: home,
  });
  const login = /^<PATH>(.*)$/m.exec(output)?.[1]?.split(delimiter).filter(Boolean) ?? [];
  return [...new Set([...own.filter((folder) => !login.includes(folder)), ...login])].join(delimiter);
}
