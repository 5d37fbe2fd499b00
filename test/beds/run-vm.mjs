// `npm run test:vm -- [--arch NAME] [CHECK...]` runs each check, or all of them, in a newly booted VM.
//
// A check is a file in vm/ that exports:
//   user     "root", or "tester", an ordinary user with a login session and a systemd user manager
//   minutes  the time after which the VM is stopped
//   script   bash, run with -euo pipefail in the built checkout, which belongs to tester
//   prepare  optional: ({ inputs, architecture }) => fills the folder `inputs` on this machine. The VM has it at
//            /bed/inputs, and has no network
//   needsCheckout  optional: false leaves the checkout off the disk
//   architectures  optional: where it can run; by default on amd64, the one system that has systemd and Docker
import { readdirSync } from "node:fs";
import { parseArgs } from "node:util";
import { ARCHITECTURES } from "./architectures.mjs";
import { checkDisk } from "./check-disk.mjs";
import { foreignSystem } from "./foreign-system.mjs";
import { withScratch } from "./host.mjs";
import { boot } from "./qemu.mjs";
import { systemDisk } from "./system-disk.mjs";

function fail(message) {
  console.error(message);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  options: { arch: { type: "string", default: "amd64" } },
  allowPositionals: true,
});
const architecture = values.arch;
const known = [];
for (const file of readdirSync(new URL("vm", import.meta.url))) {
  const { architectures = ["amd64"] } = await import(`./vm/${file}`);
  if (architectures.includes(architecture)) known.push(file.replace(/\.mjs$/, ""));
}
const names = positionals.length > 0 ? positionals : known;

if (!Object.hasOwn(ARCHITECTURES, architecture))
  fail(`Expected an architecture among ${Object.keys(ARCHITECTURES).join(", ")}; got ${architecture}.`);
for (const name of names) if (!known.includes(name)) fail(`Expected a check among ${known.join(", ")}; got ${name}.`);
if (process.getuid?.() !== 0) fail("The VM is built with apt and chroot, so this needs root on Debian.");

const system = await (ARCHITECTURES[architecture].isForeign ? foreignSystem : systemDisk)(architecture);
let failed = 0;
for (const name of names) {
  const check = await import(`./vm/${name}.mjs`);
  const started = Date.now();
  const status = await withScratch(async (scratch) => {
    const disk = await checkDisk(scratch, check, architecture);
    console.error(`Booting ${architecture} for ${name}`);
    return boot({ architecture, system, disk, scratch, minutes: check.minutes });
  });
  console.log(`${name} ended with status ${status} after ${Math.round((Date.now() - started) / 1000)} s`);
  if (status === 0) continue;
  failed += 1;
  process.exitCode ??= status;
}
console.log(`${names.length - failed} passed, ${failed} failed`);
