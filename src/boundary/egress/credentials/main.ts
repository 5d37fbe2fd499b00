// The credential proxy: the process that ends TLS and reads the sandbox's requests, so that the session does not. It is
// handed each connection with the tokens for that one alone, and lasts for as long as its channel to the session.
import type { Socket } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import { ignoreErrors } from "../../../base/channel.ts";
import { counter, Requests } from "../../../base/requests.ts";
import type { HostRules } from "../../policy/hosts.ts";
import { isStillAllowed } from "../route.ts";
import { makeAuthority } from "./certificates.ts";
import { serveConnection } from "./connection.ts";
import type { ConnectionOrder, FromProxy, Order, Reporter, ToProxy, Use } from "./messages.ts";

const REPEAT_MS = 1000;
const MAX_CONNECTIONS = 512;

const send = (message: FromProxy): void => void process.send?.(message, () => {});
const authority = makeAuthority();
const questions = new Requests<string | undefined>(counter());
const connections = new Map<Socket, ConnectionOrder>();
/** The uses of the last second, with how often each has come again. A program that polls must not flood the log. */
const recent = new Map<string, Use>();
let rootCertificates: string[] = [];
let roots: SecureContext | undefined;

function reportRepeats(): void {
  for (const use of recent.values()) if (use.repeats) send({ type: "used", use, needsGrant: false });
  recent.clear();
}

const reporter: Reporter = {
  used(use, needsGrant = false) {
    const key = JSON.stringify(use);
    const earlier = recent.get(key);
    // Each refusal is news to the job that met it.
    if (earlier && use.blocked === undefined) return void (earlier.repeats = (earlier.repeats ?? 0) + 1);
    if (recent.size === 0) setTimeout(reportRepeats, REPEAT_MS);
    recent.set(key, { ...use });
    send({ type: "used", use, needsGrant });
  },
  refused: ({ host, port }, cause) => send({ type: "refused", endpoint: { host, port }, cause }),
  confirm(change, signal) {
    const cancel = { signal, transmit: (id: number) => send({ type: "withdraw", id }) };
    return questions.send((id) => send({ type: "confirm", id, change }), { cancel });
  },
};

async function serve(order: ConnectionOrder, client: Socket, early: string): Promise<void> {
  if (connections.size >= MAX_CONNECTIONS) throw new Error("There are too many connections.");
  connections.set(client, order);
  ignoreErrors(client).on("close", () => connections.delete(client));
  client.unshift(Buffer.from(early, "base64"));
  const trusted = (): SecureContext => (roots ??= createSecureContext({ ca: rootCertificates }));
  await serveConnection(client, order, { authority: await authority, roots: trusted, reporter });
}

async function enforce(granted: readonly string[], rules: HostRules): Promise<void> {
  const isAllowed = ({ route, standIns }: ConnectionOrder): boolean =>
    isStillAllowed(rules, route) && standIns.every(({ name, token }) => token === undefined || granted.includes(name));
  const clients = [...connections].filter(([, order]) => !isAllowed(order)).map(([client]) => client);
  await Promise.all(clients.map((client) => new Promise((resolve) => client.once("close", resolve).destroy())));
}

async function carryOut(order: Order, client: Socket | undefined): Promise<string | undefined> {
  if (order.type === "start") {
    rootCertificates = order.roots;
    return (await authority).certificate;
  }
  if (order.type === "connection" && client) serve(order, client, order.early).catch(() => client.destroy());
  if (order.type === "enforce") await enforce(order.granted, order.rules);
  if (order.type === "flush") reportRepeats();
  return undefined;
}

// Otherwise this signal would open Node's debugger, and with it the tokens.
process.on("SIGUSR1", () => {});
process.on("disconnect", () => process.exit());
process.on("message", (message: ToProxy, client: Socket | undefined) => {
  if (message.type === "answer") return questions.resolve(message.id, message.refusal);
  void carryOut(message, client).then((certificate) => send({ type: "reply", id: message.id, certificate }));
});
