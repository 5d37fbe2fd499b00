// The VM reaches no registry, so the images that Compose names are made here, as archives for `docker import`.
import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bootstrap, installNode, unpackPackage } from "../debian.mjs";
import { cached, CHECKOUT, installFromConda, output, run } from "../host.mjs";

const read = (path) => readFileSync(join(CHECKOUT, path), "utf8");

export async function archive(name, recipe, fill) {
  const folder = await cached(`image-${name}`, recipe, (result, scratch) => {
    const root = join(scratch, "root");
    mkdirSync(root);
    fill(root, scratch);
    run("tar", ["--create", "--numeric-owner", "--file", join(result, "image.tar"), "--directory", root, "."]);
  });
  return join(folder, "image.tar");
}

/** It has the slim image's packages already, since installing them under emulation takes too long. */
export function nodeImage(architecture) {
  const packages = /^SLIM="([^"]+)"/m.exec(read("docker/setup.sh"))[1].split(/\s+/);
  const system = { suite: "bookworm", architecture, packages };
  return archive("node", [system, process.version], (root) => {
    bootstrap(root, system);
    installNode(root);
    writeFileSync(join(root, "etc/apt/sources.list"), "");
    run("chroot", [root, "useradd", "--uid", "1000", "--create-home", "node"]);
  });
}

export function busyboxImage(architecture) {
  return archive("busybox", architecture, (root, scratch) => {
    unpackPackage(`busybox-static:${architecture}`, root, scratch);
    for (const name of ["sh", "stat", "chown", "rm"]) symlinkSync("busybox", join(root, "bin", name));
  });
}

function condaImage(program, version) {
  return archive(program, { version }, (root, scratch) => {
    const prefix = join(scratch, "conda");
    installFromConda(prefix, [`${program}=${version}`]);
    // These programs link no library, but may still start through the C library's loader.
    const [loader] = /\/\S*\/ld-linux\S+/.exec(output("ldd", ["/bin/sh"]));
    run("cp", ["--parents", "--dereference", loader, root]);
    mkdirSync(join(root, "bin"));
    copyFileSync(join(prefix, "bin", program), join(root, "bin", program));
  });
}

/** Each archive by the tag that it stands in for. */
export async function standInImages(architecture) {
  return {
    [/^FROM (node:\S+)/m.exec(read("Dockerfile"))[1]]: await nodeImage(architecture),
    "busybox:stable": await busyboxImage(architecture),
    "caddy:2": await condaImage("caddy", "2"),
    "traefik:v3": await condaImage("traefik", "3"),
  };
}
