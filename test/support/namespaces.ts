// Namespaces of a test's own, in which it can do to "the host" what it must not do to this machine.
import { once } from "node:events";
import { dirname } from "node:path";
import { expect } from "vitest";
import { PADDOCK, WITHOUT_NAMESPACES } from "./world.ts";

/** As `WITHOUT_NAMESPACES`, and no signal from inside can reach a process of this machine. */
export const WITH_OWN_PIDS = [...WITHOUT_NAMESPACES, "--unshare-pid", "--proc", "/proc"];

/** Mounts that propagate as under systemd, but never to this machine, and sockets that no other test sees listed. */
export async function ownHost(world) {
  const script = "mount --make-rshared / && echo ready && read line";
  const holder = world.spawn("unshare", [
    "--map-root-user",
    "--mount",
    "--net",
    "--propagation=private",
    "sh",
    "-c",
    script,
  ]);
  await once(holder.stdout, "data");
  const enter = ["nsenter", `--target=${holder.pid}`, "--user", "--mount", "--net", "--preserve-credentials", "--"];
  const asUser = ["unshare", `--map-user=${process.getuid()}`, `--map-group=${process.getgid()}`];
  return {
    /** Where this process sees its files. */
    root: `/proc/${holder.pid}/root`,
    /** Wraps a command line, so that it runs there as this user. */
    under: [...enter, ...asUser, `--wd=${world.project}`, "--"],
    /** Runs a script there that may mount, and must succeed. */
    asRoot: async (command) => {
      expect(await world.exec([...enter, "sh", "-ec", command])).toMatchObject({ code: 0, stderr: "" });
    },
  };
}

/** As `ownHost`, with a /tmp that the test may clean. Paddock and Node stay in view, should they lie in the real one. */
export async function ownTmp(world) {
  const mounts = await ownHost(world);
  const stage = `${world.root}/tmp`;
  await mounts.asRoot(`mkdir ${stage}; mount -t tmpfs own ${stage}`);
  const needed = [PADDOCK, process.execPath].map((program) => dirname(dirname(program)));
  for (const folder of needed.filter((path) => path.startsWith("/tmp/")))
    await mounts.asRoot(`mkdir -p '${world.root}${folder}'; mount --rbind '${folder}' '${world.root}${folder}'`);
  await mounts.asRoot(`mount --rbind ${stage} /tmp`);
  return mounts;
}
