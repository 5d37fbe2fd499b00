// Builds the disk that the VM mounts at /bed: the built checkout, one check's script, and that check's inputs.
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ARCHITECTURES } from "./architectures.mjs";
import { foreignModules } from "./foreign-node.mjs";
import { CHECKOUT, output, run } from "./host.mjs";

const GUEST = "test/beds/guest";

function copyCheckout(target, modules) {
  // Ignored files stay out, since .env and workspaces/ are the developer's own.
  const listed = output("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: CHECKOUT });
  const files = listed.split("\0").filter((path) => path && existsSync(join(CHECKOUT, path)));
  mkdirSync(target);
  run("cp", ["-a", "--parents", ...files, "dist", target], { cwd: CHECKOUT });
  run("cp", ["-a", modules, target], { cwd: CHECKOUT });
  run("chown", ["-R", "1000:1000", target]);
}

export async function checkDisk(scratch, check, architecture) {
  const bed = join(scratch, "bed");
  mkdirSync(join(bed, "inputs"), { recursive: true });
  await check.prepare?.({ inputs: join(bed, "inputs"), architecture });
  if (check.needsCheckout === false) {
    cpSync(join(CHECKOUT, GUEST), join(bed, "paddock", GUEST), { recursive: true });
  } else {
    const modules = ARCHITECTURES[architecture].isForeign ? await foreignModules(architecture) : "node_modules";
    copyCheckout(join(bed, "paddock"), modules);
  }
  writeFileSync(join(bed, "user"), check.user);
  writeFileSync(join(bed, "check.sh"), check.script);
  const disk = join(scratch, "check.ext4");
  run("mkfs.ext4", ["-q", "-O", "^has_journal", "-d", bed, disk, "16G"]);
  return disk;
}
