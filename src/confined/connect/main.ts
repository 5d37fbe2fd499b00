// SSH's ProxyCommand inside the sandbox: joins its streams to HOST:PORT through the proxy.
import { request } from "node:http";
import { formatEndpoint } from "../../boundary/policy/hosts.ts";

const [proxyPort, host = "", port] = process.argv.slice(2);

function fail(text: string): void {
  process.stderr.write(text, () => process.exit(1));
}

request({
  host: "127.0.0.1",
  port: proxyPort,
  method: "CONNECT",
  path: formatEndpoint({ host, port: Number(port) }),
  agent: false,
})
  .on("connect", ({ statusCode }, socket, head) => {
    if (statusCode !== 200) return fail(head.toString());
    socket.unshift(head);
    socket.on("close", () => process.stdin.destroy()).on("error", (error) => fail(`${error.message}\n`));
    process.stdin.pipe(socket).pipe(process.stdout);
  })
  .on("error", (error) => fail(`${error.message}\n`))
  .end();
