// What the manual's commands talk to, all on the loopback.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { certificate, companyProxy, tlsServer } from "../support/credentials.ts";
import { put } from "../support/world.ts";

/** Makes every HTTPS host under acme.test lead to `respond`, through the reader's own proxy. Returns its requests. */
export async function internet(world, respond) {
  const tls = await certificate(world);
  const { port, seen } = await tlsServer(world, tls, respond);
  const trust = { NODE_EXTRA_CA_CERTS: tls.certFile, CURL_CA_BUNDLE: tls.certFile };
  Object.assign(world.env, await companyProxy(world, port), trust);
  return seen;
}

/** Starts a registry at `host`, and gives the project one locked dependency from it, `answer`. */
export async function registry(world, host, scripts = {}) {
  put(join(world.outside, "package/package.json"), '{"name": "answer", "version": "1.0.0"}');
  put(join(world.outside, "package/index.js"), "module.exports = 42;");
  await world.host("tar czf answer.tgz package", { cwd: world.outside });
  const tarball = readFileSync(join(world.outside, "answer.tgz"));
  const manifest = { name: "shop", dependencies: { answer: "1.0.0" } };
  const answer = {
    version: "1.0.0",
    resolved: `https://${host}/answer.tgz`,
    integrity: `sha512-${createHash("sha512").update(tarball).digest("base64")}`,
  };
  const lock = { name: "shop", lockfileVersion: 3, packages: { "": manifest, "node_modules/answer": answer } };
  put(world.path("package.json"), JSON.stringify({ ...manifest, scripts }));
  put(world.path("package-lock.json"), JSON.stringify(lock, null, 2));
  put(join(world.home, ".npmrc"), `registry=https://${host}/\n`);
  return internet(world, (_request, response) => response.end(tarball));
}

/** It lies below the ports that the kernel hands out, so no other test's server can take it meanwhile. */
export async function unusedPort() {
  for (let port = 20_000 + (process.pid % 10_000); ; port++) {
    const server = createServer();
    try {
      await once(server.listen(port, "127.0.0.1"), "listening");
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if (error.code !== "EADDRINUSE") throw error;
    }
  }
}
