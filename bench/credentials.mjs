import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { BARE_NODE, furnish, median, memoryOf, openAgent, PADDOCK, race, ratioRow, row, treeOf } from "./support.mjs";

const TOKEN = "acme_Zq8vN3kT5wYb7Rc2Lm9XdF4hJ6sP1gUe";
const REQUESTS = 2000;

/** A TLS server that wants the token, and a function that runs one script outside and then inside. */
async function setUp(world, respond) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(world.root, name));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${key} -out ${cert} -subj /CN=bench -addext subjectAltName=DNS:localhost`;
  await world.run(["openssl", ...request.split(" ")]);
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (incoming, response) =>
    incoming.headers.authorization === `Bearer ${TOKEN}` ? respond(response) : response.writeHead(401).end(),
  );
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const host = `localhost:${server.address().port}`;
  const config = {
    session: { grants: { credentials: ["acme"] } },
    credentials: { acme: { env: "ACME_TOKEN", hosts: [host] } },
  };
  mkdirSync(join(world.home, ".config/paddock"), { recursive: true });
  writeFileSync(join(world.home, ".config/paddock/config.yaml"), JSON.stringify(config));
  Object.assign(world.env, { ACME_TOKEN: TOKEN, NODE_EXTRA_CA_CERTS: cert, CURL_CA_BUNDLE: cert });
  const agent = await openAgent(world);
  const both = async (shell) => {
    const direct = await world.run(["sh", "-c", shell]);
    const { stdout, stderr, exit_code } = await agent.call("execute", { shell });
    if (exit_code !== 0) throw new Error(stderr);
    return { direct, inside: stdout };
  };
  return { agent, both, curl: `curl -sSf -H "Authorization: Bearer $ACME_TOKEN" -o /dev/null https://${host}` };
}

export async function keptConnection(world) {
  const { both, curl } = await setUp(world, (response) => response.end('{"ok":true}'));
  for (const [what, path] of [
    ["one path", "/same?"],
    ["a new path each", "/"],
  ]) {
    const [direct, inside] = [[], []];
    for (let round = 0; round < 7; round++) {
      const middle = `sort -n | sed -n ${REQUESTS / 2}p`;
      const times = await both(`${curl}'${path}[1-${REQUESTS}]' -w '%{time_total}\\n' | ${middle}`);
      direct.push(times.direct * 1000);
      inside.push(times.inside * 1000);
    }
    ratioRow(`a request with a credential, ${what}`, median(inside), "direct", median(direct), 3);
  }
}

export async function download(world) {
  const chunk = Buffer.from(crypto.getRandomValues(new Uint8Array(50_000)));
  const megabyte = Buffer.concat(Array(20).fill(chunk));
  const { agent, both, curl } = await setUp(world, async (response) => {
    response.setHeader("Content-Length", 1000 * megabyte.length);
    for (let sent = 0; sent < 1000; sent++) if (!response.write(megabyte)) await once(response, "drain");
    response.end();
  });
  const [direct, inside, memory] = [[], [], []];
  for (let round = 0; round < 5; round++) {
    const speeds = await both(`${curl}/ -w '%{speed_download}'`);
    direct.push(speeds.direct / 1e6);
    inside.push(speeds.inside / 1e6);
    const proxy = treeOf(agent.pid).find((pid) =>
      readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("credential-proxy"),
    );
    memory.push(memoryOf(agent.pid, "VmHWM") + memoryOf(proxy, "VmHWM"));
  }
  const [speed, directSpeed] = [median(inside), median(direct)];
  const ratio = speed / directSpeed;
  row(
    "1 GB over HTTPS with a credential",
    `${speed.toFixed(0)} MB/s`,
    `direct: ${directSpeed.toFixed(0)} MB/s`,
    `${ratio.toFixed(2)}×`,
    "≥ 0.33×",
    ratio >= 1 / 3,
  );
  const [first, last] = [memory[0], memory[4]];
  row(
    "peak memory of session and proxy after 5 GB of it",
    `${last.toFixed(0)} MB`,
    `after 1 GB: ${first.toFixed(0)} MB`,
    `${(last / first).toFixed(2)}×`,
    "flat",
    last < first * 1.2,
  );
}

export async function run(world) {
  await furnish(world);
  const commands = [[process.execPath, PADDOCK, "run", "--", "true"], BARE_NODE];
  const [own, node] = await race(30, ...commands.map((argv) => () => world.run(argv)));
  ratioRow("`paddock run -- true`", own, "`node -e 0`", node, 6);
}
