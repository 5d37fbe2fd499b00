// An account with an empty home folder, which installs Paddock as a user would.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { finished } from "../support/world.ts";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const NOBODY = 65_534;

/** Root also tries an account with no privileges. Anyone else has one already. */
export const ACCOUNTS =
  process.getuid() === 0
    ? { root: [], nobody: ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"] }
    : { "an ordinary user": [] };

// The way to the registry is all that npm inherits. `npm run` exports much more, such as this checkout's prefix.
const NPM_ENVIRONMENT = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => /^(NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name)),
  ),
  npm_config_registry: execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8" }).trim(),
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
};

/** A repository with the checkout's files as they are, committed or not, and with nothing installed or built. */
async function copyRepository(world, folder) {
  const { code, stderr } = await world.host(
    `set -eo pipefail
     git -c safe.directory='*' -C "$FROM" ls-files -z --cached --others --exclude-standard |
       tar --create --directory "$FROM" --null --ignore-failed-read --files-from - | tar --extract --one-top-level="$TO"
     cd "$TO" && git init -q && git add -A && git commit -qm copy`,
    { env: { FROM: CHECKOUT, TO: folder } },
  );
  expect(code, stderr).toBe(0);
}

/** Hands the world to the account. `under` is the command line that runs a program as that account. */
export async function accountIn(world, under) {
  const repository = join(world.root, "repository");
  const prefix = join(world.home, ".local");
  await copyRepository(world, repository);
  if (under.length > 0) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, world.root]);

  // `npm run` puts this checkout's programs on the PATH, where the account must not find them.
  const system = process.env.PATH.split(":").filter((folder) => !folder.includes("node_modules"));
  const PATH = [join(prefix, "bin"), ...system].join(":");
  const env = { PATH, REPOSITORY: repository, npm_config_prefix: prefix };

  function start(argv, options = {}) {
    const [program, ...args] = [...under, ...argv];
    return world.spawn(program, args, { ...options, env: { ...env, ...options.env } });
  }
  return {
    under,
    PATH,
    prefix,
    start,
    run: (argv) => finished(start(argv)),
    install: (script) => finished(start(["bash", "-ec", script], { cwd: world.home, env: NPM_ENVIRONMENT })),
  };
}
