// The slim image and the Compose files, on Debian's Docker engine.
import { linkSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { runBuildStage } from "../compose/build-stage.mjs";
import { standInImages } from "../compose/stand-in-images.mjs";

export const user = "root";
export const minutes = 60;

export async function prepare({ inputs, architecture }) {
  mkdirSync(join(inputs, "images"));
  for (const [tag, archive] of Object.entries(await standInImages(architecture)))
    linkSync(archive, join(inputs, "images", tag));
  runBuildStage(join(inputs, "build-stage"));
}

export const script = `
docker version --format 'Docker {{.Server.Version}} on Linux {{.Server.KernelVersion}}'
docker compose version
for archive in /bed/inputs/images/*; do
  docker import - "$(basename "$archive")" < "$archive"
done
# A named context takes the place of the stage with that name.
sed -i 's#^    build:$#&\\n      additional_contexts: { build: /bed/inputs/build-stage }#' compose.yaml
PADDOCK_TARGET=slim node --test-reporter=spec test/beds/compose/checks.mjs
`;
