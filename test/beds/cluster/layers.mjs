// The layers of a stand-in for the Dockerfile's slim image. Only the last one changes with each build.
import { mkdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { runBuildStage } from "../compose/build-stage.mjs";
import { archive, nodeImage } from "../compose/stand-in-images.mjs";
import { CHECKOUT, run } from "../host.mjs";

const read = (path) => readFileSync(join(CHECKOUT, path), "utf8");

function paddockFolder(root) {
  const folder = join(root, "opt/paddock");
  mkdirSync(folder, { recursive: true });
  return folder;
}

/** The stage `base`. */
export async function systemLayer() {
  const node = await nodeImage("amd64");
  const setUp = read("docker/setup.sh");
  return archive("slim", [node, setUp], (root) => {
    run("tar", ["--extract", "--numeric-owner", "--file", node, "--directory", root]);
    run("chroot", [root, "sh", "-c", setUp, "setup.sh", "slim"]);
  });
}

/** The libraries that the stage `build` leaves. */
export function modulesLayer() {
  const { packages } = JSON.parse(read("package-lock.json"));
  const shipped = Object.entries(packages).filter(([path, { dev }]) => path !== "" && !dev);
  return archive("modules", shipped, (root, scratch) => {
    runBuildStage(join(scratch, "stage"));
    renameSync(join(scratch, "stage/build/node_modules"), join(paddockFolder(root), "node_modules"));
  });
}

/** The rest of the stage `paddock`, from the checkout's current build. */
export function buildLayer(scratch) {
  const root = join(scratch, "build-layer");
  run("cp", ["-r", "package.json", "LICENSE", "dist", "docker/entrypoint.sh", paddockFolder(root)], { cwd: CHECKOUT });
  run("tar", ["--create", "--numeric-owner", "--file", `${root}.tar`, "--directory", root, "opt"]);
  return `${root}.tar`;
}

/** What the Dockerfile sets for the slim image, in the form of an image's configuration. */
export function slimSettings() {
  const dockerfile = read("Dockerfile");
  const stage = (name) => new RegExp(`^FROM \\S+ AS ${name}\n(.*?)\n\n`, "ms").exec(dockerfile)[1];
  const value = (instruction, name) => new RegExp(`^${instruction} (.*)`, "m").exec(stage(name))[1];
  return {
    Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", ...value("ENV", "base").split(" ")],
    Entrypoint: JSON.parse(value("ENTRYPOINT", "base")),
    Cmd: JSON.parse(value("CMD", "base")),
    WorkingDir: value("WORKDIR", "base"),
    User: value("USER", "slim"),
  };
}
