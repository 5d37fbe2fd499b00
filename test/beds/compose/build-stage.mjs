// Runs the Dockerfile's stage `build` on this machine, since npm is far too slow under emulation.
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, run } from "../host.mjs";

/** Fills `root` as the stage would fill its image. */
export function runBuildStage(root) {
  const stage = /^FROM \S+ AS build\n(.*?)\n\n/ms.exec(readFileSync(join(CHECKOUT, "Dockerfile"), "utf8"))[1];
  let cwd = root;
  for (const line of stage.split("\n").filter((text) => !text.startsWith("#"))) {
    const [instruction, ...words] = line.split(" ");
    if (instruction === "WORKDIR") {
      cwd = join(root, words[0]);
      mkdirSync(cwd, { recursive: true });
    } else if (instruction === "COPY") {
      run("cp", ["-r", ...words.slice(0, -1), join(cwd, words.at(-1))], { cwd: CHECKOUT });
    } else if (instruction === "RUN") {
      run("sh", ["-c", words.join(" ")], { cwd });
    } else {
      throw new Error(`Expected WORKDIR, COPY or RUN in the stage build; got ${line}`);
    }
  }
}
