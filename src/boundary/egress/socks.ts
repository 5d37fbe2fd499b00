// The proxy's SOCKS5 side (RFC 1928): CONNECT, with no authentication.
import type { Socket } from "node:net";
import { type Endpoint, isPort, normalizeHost } from "../policy/hosts.ts";
import { type Dial, joinTunnel } from "./dial.ts";
import { answerAndClose, isBlocked } from "./refusal.ts";

export const SOCKS_VERSION = 5;
const REPLIES = { connected: 0, not_allowed: 2, unreachable: 4, bad_command: 7, bad_address: 8 } as const;
const CONNECT = 1;
const ADDRESS_TYPE = { ipv4: 1, name: 3, ipv6: 4 };
const METHOD = { no_authentication: 0, none_acceptable: 0xff };

/** Each parser gives undefined until all of its message is there. */
export function parseGreeting(bytes: Buffer): { length: number; acceptable: boolean } | undefined {
  const length = 2 + (bytes[1] ?? 0);
  if (bytes.length < length) return undefined;
  return { length, acceptable: bytes.subarray(2, length).includes(METHOD.no_authentication) };
}

export type SocksRequest = { length: number } & ({ endpoint: Endpoint } | { problem: keyof typeof REPLIES });

/** The address in a request, and where it ends. */
function addressOf(bytes: Buffer): { text: string; end: number } | undefined {
  switch (bytes[3]) {
    case ADDRESS_TYPE.ipv4:
      return { text: bytes.subarray(4, 8).join("."), end: 8 };
    case ADDRESS_TYPE.ipv6:
      return { text: bytes.toString("hex", 4, 20).replace(/.{4}(?!$)/g, "$&:"), end: 20 };
    case ADDRESS_TYPE.name: {
      const end = 5 + bytes.readUInt8(4);
      return { text: bytes.toString("utf8", 5, end), end };
    }
    default:
      return undefined;
  }
}

export function parseRequest(bytes: Buffer): SocksRequest | undefined {
  if (bytes.length < 5) return undefined;
  if (bytes[0] !== SOCKS_VERSION || bytes[1] !== CONNECT) return { length: 0, problem: "bad_command" };
  const address = addressOf(bytes);
  if (!address) return { length: 0, problem: "bad_address" };
  const length = address.end + 2;
  if (bytes.length < length) return undefined;
  const host = normalizeHost(address.text);
  const port = bytes.readUInt16BE(address.end);
  return host !== undefined && isPort(port) ? { length, endpoint: { host, port } } : { length, problem: "bad_address" };
}

function reply(name: keyof typeof REPLIES): Buffer {
  // The address and port that the proxy bound are left as zeros.
  return Buffer.of(SOCKS_VERSION, REPLIES[name], 0, ADDRESS_TYPE.ipv4, 0, 0, 0, 0, 0, 0);
}

/** Resolves with the next message. What follows it stays unread. */
function receive<Message extends { length: number }>(
  client: Socket,
  parse: (bytes: Buffer) => Message | undefined,
): Promise<Message> {
  return new Promise((resolve) => {
    let bytes = Buffer.alloc(0);
    const take = (chunk: Buffer): void => {
      bytes = Buffer.concat([bytes, chunk]);
      const message = parse(bytes);
      if (!message) return;
      client.pause().off("data", take).unshift(bytes.subarray(message.length));
      resolve(message);
    };
    client.on("data", take).resume();
  });
}

export async function serveSocks(client: Socket, dial: Dial, onRequest: () => void): Promise<void> {
  const { acceptable } = await receive(client, parseGreeting);
  if (!acceptable) return answerAndClose(client, Buffer.of(SOCKS_VERSION, METHOD.none_acceptable));
  client.write(Buffer.of(SOCKS_VERSION, METHOD.no_authentication));

  const request = await receive(client, parseRequest);
  onRequest();
  if ("problem" in request) return answerAndClose(client, reply(request.problem));
  try {
    joinTunnel(client, await dial(request.endpoint, client, "tunnel"), reply("connected"));
  } catch (error) {
    answerAndClose(client, reply(isBlocked(error) ? "not_allowed" : "unreachable"));
  }
}
