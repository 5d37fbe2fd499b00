import { basename, isAbsolute, join, resolve } from "node:path";
import type { Link } from "../../os/disk-view.ts";
import type { Grant } from "../../protocol/grants.ts";
import type { Variables } from "./environment.ts";

export function gnupgHome(home: string, { GNUPGHOME }: Variables): string {
  return GNUPGHOME && isAbsolute(GNUPGHOME) ? resolve(GNUPGHOME) : join(home, ".gnupg");
}

/** gpg distrusts the sandbox's stand-in for the runtime folder, and looks in its home. A link leads on from there. */
export function gpgSocketLinks(home: string, grants: readonly Grant[]): Link[] {
  return grants
    .filter(({ kind, target }) => kind === "socket" && ["S.gpg-agent", "S.keyboxd"].includes(basename(target)))
    .map(({ target }) => ({ path: join(home, basename(target)), target }))
    .filter(({ path, target }) => path !== target);
}
