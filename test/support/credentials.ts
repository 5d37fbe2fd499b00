// A host that wants a token, and a session that has one for it.
import { spawn } from "node:child_process";
import { createServer as createWebServer } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { put, read } from "./world.ts";

export const TOKEN = "acme_Zq8vN3kT5wYb7Rc2Lm9XdF4hJ6sP1gUe";

/** A certificate of its own authority, for the loopback and for every name under acme.test. */
export async function certificate(world, name = "host") {
  const [keyFile, certFile] = ["key", "cert"].map((part) => join(world.outside, `${name}-${part}.pem`));
  const names = "DNS:localhost,IP:127.0.0.1,DNS:*.acme.test";
  await world.host(
    `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${keyFile} -out ${certFile} -subj /CN=${name} -addext subjectAltName=${names}`,
  );
  return { certFile, key: read(keyFile), cert: read(certFile) };
}

export function loginOf({ headers }) {
  const [scheme, value = ""] = (headers.authorization ?? "").split(" ");
  return scheme === "Basic" ? Buffer.from(value, "base64").toString().replace(/^.*?:/, "") : value;
}

/** `seen` collects its requests. */
export async function tlsServer(world, { key, cert }, respond) {
  const seen = [];
  const server = createServer({ key, cert }, (request, response) => (seen.push(request), respond(request, response)));
  return { server, seen, port: await world.listen(server) };
}

export const wantingToken = (respond) => (request, response) => {
  if (loginOf(request) === TOKEN) return respond(request, response);
  response.writeHead(401, { "WWW-Authenticate": 'Basic realm="acme"' }).end("no login");
};

/** The host's own proxy, which leads every name to one server of the test's. Returns the variables that name it. */
export async function companyProxy(world, port) {
  const server = createWebServer().on("connect", (_request, client) => {
    const host = connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    host.on("error", () => client.destroy());
    client.on("close", () => host.destroy());
    client.pipe(host).pipe(client);
  });
  return { https_proxy: `http://127.0.0.1:${await world.listen(server)}` };
}

export function configure(world, config) {
  return put(join(world.home, ".config/paddock/config.yaml"), JSON.stringify(config));
}

/** Serves the repositories in `root` with `git http-backend`. */
export function gitBackend(world, root) {
  return (request, response) => {
    const { pathname, search } = new URL(request.url, "http://host");
    const env = {
      ...world.env,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "person",
      REQUEST_METHOD: request.method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: request.headers["content-type"] ?? "",
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"] ?? "",
      GIT_PROTOCOL: request.headers["git-protocol"] ?? "",
    };
    const git = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
    request.pipe(git.stdin.on("error", () => {}));
    const chunks = [];
    git.stdout.on("data", (chunk) => chunks.push(chunk));
    git.stdout.on("end", () => {
      const output = Buffer.concat(chunks);
      const end = output.indexOf("\r\n\r\n");
      const lines = output.toString("latin1", 0, end).split("\r\n");
      const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(/: (.*)/)));
      response.writeHead(parseInt(Status), headers).end(output.subarray(end + 4));
    });
  };
}

/** Where a secret can be found: inside, in these values, or in what Paddock has stored. */
export async function placesOf(world, agent, secret, values) {
  // The secret is put together inside, so that the command itself does not bring it in.
  const halves = `${secret.slice(0, 9)}""${secret.slice(9)}`;
  const folders = '"$HOME" "$PWD" /tmp "$(dirname "$SSL_CERT_FILE")" /proc/[0-9]*/environ /proc/[0-9]*/cmdline';
  const inside = await agent.sh(`printf %s "${halves}" | grep -rlsaFf - ${folders}; true`);
  const stored = await world.host(`grep -rlaF "${secret}" "$HOME/.local/state/paddock"`);
  const shown = JSON.stringify(values).includes(secret) ? ["results or events"] : [];
  return [...inside.stdout.split("\n"), ...stored.stdout.split("\n"), ...shown].filter(Boolean);
}
