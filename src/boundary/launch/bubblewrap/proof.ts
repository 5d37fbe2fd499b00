// A probe costs as much as the program's own launch. So a one-shot sandbox remembers that this bwrap has started under
// these very conditions. That only spares the probe: a launch that then fails is still an error, and ends the memory.
import { existsSync, readFileSync, readlinkSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unless } from "../../../base/errors.ts";
import { shortHash, type Locations } from "../../../os/locations.ts";
import type { Backend } from "../backend.ts";

export function proofOf(bwrap: string, { runtime }: Locations): NonNullable<Backend["proof"]> {
  const read = (path: string): string => unless(["ENOENT", "EINVAL"], () => readFileSync(path, "utf8")) ?? "";
  const conditions = [
    bwrap,
    statSync(bwrap).ctimeMs,
    ...["user", "mnt"].map((name) => readlinkSync(`/proc/self/ns/${name}`)),
    ...["self/attr/current", "sys/kernel/random/boot_id", "sys/user/max_user_namespaces"].map((name) =>
      read(`/proc/${name}`),
    ),
    read("/proc/self/status").match(/^(NoNewPrivs|Seccomp).*/gm),
  ];
  const path = join(runtime, `started-${shortHash(conditions.join())}`);
  return { holds: existsSync(path), keep: () => writeFileSync(path, ""), drop: () => rmSync(path, { force: true }) };
}
