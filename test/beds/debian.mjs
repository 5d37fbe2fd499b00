// Makes Debian root folders, from the mirror that this machine's apt uses.
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { installPackages, output, run } from "./host.mjs";

function mirror() {
  const list = () => output("apt-get", ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]);
  // Apt knows the labels of its sources only once it has their indexes.
  if (!list()) run("apt-get", ["update", "-qq"]);
  const [address] = list().split("\n");
  if (!address) throw new Error("The beds need a Debian mirror among this machine's apt sources, and found none.");
  return address;
}

export function bootstrap(root, { suite, architecture, packages, variant = "apt" }) {
  installPackages(["mmdebstrap", "debian-archive-keyring"]);
  // The mount namespace takes mmdebstrap's mounts with it, however it ends.
  run("unshare", [
    "--mount",
    "mmdebstrap",
    "--quiet",
    `--variant=${variant}`,
    `--architectures=${architecture}`,
    `--include=${packages.join(",")}`,
    "--dpkgopt=force-unsafe-io",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    suite,
    root,
    mirror(),
  ]);
}

/** Unpacks one of the packages that this machine's apt offers, and installs nothing. */
export function unpackPackage(name, root, scratch) {
  const cwd = mkdtempSync(join(scratch, "package-"));
  run("apt-get", ["download", "-qq", "-o", "APT::Sandbox::User=root", name], { cwd });
  run("dpkg-deb", ["--extract", readdirSync(cwd)[0], root], { cwd });
}

/** Puts a Node binary and this machine's npm in /usr/local, where Node's own archives and images have them. */
export function installNode(root, node = process.execPath) {
  const npm = dirname(dirname(realpathSync(output("sh", ["-c", "command -v npm"]))));
  const local = join(root, "usr/local");
  mkdirSync(join(local, "lib/node_modules"), { recursive: true });
  run("cp", [node, join(local, "bin/node")]);
  run("cp", ["-rL", npm, join(local, "lib/node_modules/npm")]);
  for (const name of ["npm", "npx"])
    symlinkSync(`../lib/node_modules/npm/bin/${name}-cli.js`, join(local, "bin", name));
}
