// SSH's ProxyCommand inside the sandbox: joins its streams to HOST:PORT through the proxy.
import { request } from "node:http";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { formatEndpoint } from "../../boundary/policy/hosts.ts";

const [proxyPort, host = "", port] = process.argv.slice(2);

function fail(text: string): void {
  process.stderr.write(text, () => process.exit(1));
}

function join(socket: Duplex): void {
  socket.on("close", () => process.stdin.destroy()).on("error", (error) => fail(`${error.message}\n`));
  process.stdin.pipe(socket).pipe(process.stdout);
}

function throughProxy(): void {
  const path = formatEndpoint({ host, port: Number(port) });
  request({ host: "127.0.0.1", port: proxyPort, method: "CONNECT", path, agent: false })
    .on("connect", ({ statusCode }, socket, head) => {
      if (statusCode !== 200) return fail(head.toString());
      socket.unshift(head);
      join(socket);
    })
    .on("error", (error) => fail(`${error.message}\n`))
    .end();
}

// A server on the sandbox's own loopback comes before the host's, which only the proxy reaches.
if (/^(localhost|127\.[\d.]+|::1)$/.test(host)) {
  const socket = connect(Number(port), host, () => join(socket.off("error", throughProxy))).once("error", throughProxy);
} else {
  throughProxy();
}
