import { loginPath } from "../../boundary/authority/login-path.ts";
import type { Variables } from "../../boundary/policy/environment.ts";
import type { Locations } from "../../os/locations.ts";

/** The environment for a session that a client opens in `cwd`. Desktop clients strip PATH, so it is the login shell's. */
export async function loginEnvironment({ home }: Locations, cwd: string): Promise<Variables> {
  const PATH = process.platform === "win32" ? process.env.PATH : await loginPath(home, [cwd]);
  return { ...process.env, PATH };
}
