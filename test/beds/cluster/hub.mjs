// Installs the shipped kustomize base as an administrator would, and stands in for the ingress in front of it.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { BASE, siteWith } from "../clients.mjs";
import { CHECKOUT } from "../host.mjs";
import { apply, get, kubectl } from "./kubectl.mjs";
import { IMAGE } from "./node.mjs";

export const HUB = "--namespace=paddock";
export const SESSIONS = "--namespace=paddock-sessions";

const SHIPPED_IMAGE = "image: paddock:local";
const PIN = randomBytes(8).toString("hex");
const folder = process.env.PADDOCK_CLUSTER;

function setImage(file, image) {
  const text = readFileSync(file, "utf8");
  assert.ok(text.includes(SHIPPED_IMAGE), `Expected "${SHIPPED_IMAGE}" in ${file}.`);
  writeFileSync(file, text.replace(SHIPPED_IMAGE, `image: ${image}`));
}

/** Only the names of the images differ from the base. A warning from the API server counts as a failure. */
export async function applyBase(sessionImage = IMAGE) {
  const copy = join(folder, "base");
  cpSync(join(CHECKOUT, "deploy/kubernetes"), copy, { recursive: true });
  setImage(join(copy, "hub.yaml"), IMAGE);
  setImage(join(copy, "session.yaml"), sessionImage);
  await kubectl(["apply", "--warnings-as-errors", "--kustomize", copy]);
}

export function createHubSecret() {
  const stringData = {
    PADDOCK_PUBLIC_BASE_URL: BASE,
    PADDOCK_OAUTH_ADMIN_PIN: PIN,
    PADDOCK_OAUTH_JWT_SECRET: randomBytes(24).toString("hex"),
  };
  return apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "paddock", namespace: "paddock" }, stringData });
}

export const untilRolledOut = () => kubectl(["rollout", "status", HUB, "deployment/paddock", "--timeout=15m"]);

/** Ends TLS on the loopback, and passes each connection to the hub's Service. Returns the site for the clients. */
export async function startIngress() {
  const { clusterIP, ports } = (await get(HUB, "service/paddock")).spec;
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => readFileSync(join(folder, name)));
  const server = createServer({ cert, key }, (client) => {
    // The client sees a failure as a closed connection.
    pipeline(client, connect(ports[0].port, clusterIP), client, () => {});
  });
  await once(server.listen(443, "127.0.0.1").unref(), "listening");
  return siteWith(cert, PIN);
}
