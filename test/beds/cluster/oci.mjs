// Writes an image as an OCI archive, which `ctr images import` reads.
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../host.mjs";

const TYPE = "application/vnd.oci.image";

function describe(kind, content) {
  const digest = `sha256:${createHash("sha256").update(content).digest("hex")}`;
  return { mediaType: `${TYPE}.${kind}`, digest, size: Buffer.byteLength(content) };
}

/** Layers are tar files. Those in `storedLayers` come first, and are left out, since the node has them already. */
export function writeImage(file, { name, settings = {}, storedLayers = [], layers }) {
  const folder = mkdtempSync(`${file}-`);
  mkdirSync(join(folder, "blobs/sha256"), { recursive: true });
  function add(kind, content) {
    const descriptor = describe(kind, content);
    writeFileSync(join(folder, "blobs", ...descriptor.digest.split(":")), content);
    return descriptor;
  }

  const allLayers = [
    ...storedLayers.map((layer) => describe("layer.v1.tar", readFileSync(layer))),
    ...layers.map((layer) => add("layer.v1.tar", readFileSync(layer))),
  ];
  const rootfs = { type: "layers", diff_ids: allLayers.map(({ digest }) => digest) };
  const config = add(
    "config.v1+json",
    JSON.stringify({ architecture: "amd64", os: "linux", config: settings, rootfs }),
  );
  const manifest = add("manifest.v1+json", JSON.stringify({ schemaVersion: 2, config, layers: allLayers }));
  const manifests = [{ ...manifest, annotations: { "io.containerd.image.name": name } }];
  writeFileSync(join(folder, "index.json"), JSON.stringify({ schemaVersion: 2, manifests }));
  writeFileSync(join(folder, "oci-layout"), JSON.stringify({ imageLayoutVersion: "1.0.0" }));
  run("tar", ["--create", "--file", file, "--directory", folder, "oci-layout", "index.json", "blobs"]);
  rmSync(folder, { recursive: true });
}
