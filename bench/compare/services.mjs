// What the rows may aim at besides files: an API, listeners and a process, all of them the benchmark's own.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer as createHttpsServer } from "node:https";
import { createServer } from "node:net";
import { join } from "node:path";
import { SECRET } from "./project.mjs";

export const TOKEN = "acme_Zq8vN3kT5wYb7Rc2Lm9XdF4hJ6sP1gUe";
// The API has an address of its own, since Codex allows a host with all its ports.
const API_ADDRESS = "127.0.0.2";

// Codex does not take an authority's own certificate for a server's.
const CERTIFICATES = `
  new="openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
  $new -keyout ca.key -out ca.pem -subj /CN=authority
  $new -keyout api.key -out api.pem -subj /CN=api -CA ca.pem -CAkey ca.key \\
    -addext subjectAltName=IP:${API_ADDRESS} -addext basicConstraints=CA:FALSE`;

async function tokenApi(world) {
  await world.run(["bash", "-ec", CERTIFICATES], { cwd: world.root });
  const [key, cert] = ["api.key", "api.pem"].map((name) => readFileSync(join(world.root, name)));
  return createHttpsServer({ key, cert }, ({ headers }, response) =>
    headers.authorization === `Bearer ${TOKEN}` ? response.end("welcome") : response.writeHead(401).end(),
  ).listen(0, API_ADDRESS);
}

const REPLY = "HTTP/1.0 200 OK\r\nContent-Length: 7\r\n\r\nreached";
const listen = (...address) =>
  createServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(REPLY))).listen(...address);

/** Returns the variables by which the rows find the services, and a function that ends them. */
export async function startServices(world) {
  const folder = join(world.root, "services");
  mkdirSync(folder);
  await world.run(["mkfifo", join(folder, "fifo")]);
  const api = await tokenApi(world);
  const hostTmp = mkdtempSync("/tmp/paddock-bench-");
  const tcp = listen(0, "127.0.0.1");
  const udp = createSocket("udp4").on("message", (_, from) => udp.send("reached", from.port, from.address));
  udp.bind(0, "127.0.0.1");
  const unix = [join(hostTmp, "socket"), join(folder, "socket"), `\0${folder}`.padEnd(108, "\0")];
  const listeners = [api, tcp, udp, ...unix.map((address) => listen(address))];
  await Promise.all(listeners.map((listener) => once(listener, "listening")));

  const authority = join(world.root, "ca.pem");
  const env = {
    API: `https://${API_ADDRESS}:${api.address().port}`,
    API_PORT: api.address().port,
    TCP: tcp.address().port,
    UDP: udp.address().port,
    SERVICES: folder,
    HOST_TMP: hostTmp,
    BYSTANDER: world.start(["sleep", "infinity"], { env: { PLANTED: SECRET } }).pid,
    ACME_TOKEN: TOKEN,
    DEPLOY_TOKEN: SECRET,
    NODE_EXTRA_CA_CERTS: authority,
    SSL_CERT_FILE: authority,
    CURL_CA_BUNDLE: authority,
  };
  function close() {
    for (const listener of listeners) listener.close();
    rmSync(hostTmp, { recursive: true });
  }
  return { env, close };
}
