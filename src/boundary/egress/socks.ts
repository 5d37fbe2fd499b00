// SOCKS5 (RFC 1928): CONNECT, with no authentication.
import { type Endpoint, isPort, normalizeHost } from "../policy/hosts.ts";

export const SOCKS_VERSION = 5;
export const REPLIES = { connected: 0, not_allowed: 2, unreachable: 4, bad_command: 7, bad_address: 8 } as const;
const [CONNECT, IPV4, NAME, IPV6] = [1, 1, 3, 4];
const [NO_AUTHENTICATION, NO_METHOD] = [0, 0xff];

/** Each parser gives undefined until all of its message is there. */
export function parseGreeting(bytes: Buffer): { length: number; acceptable: boolean } | undefined {
  const length = 2 + (bytes[1] ?? 0);
  if (bytes.length < length) return undefined;
  return { length, acceptable: bytes.subarray(2, length).includes(NO_AUTHENTICATION) };
}

export const greetingReply = (acceptable: boolean): Buffer =>
  Buffer.of(SOCKS_VERSION, acceptable ? NO_AUTHENTICATION : NO_METHOD);

export type SocksRequest = { length: number } & ({ endpoint: Endpoint } | { problem: keyof typeof REPLIES });

export function parseRequest(bytes: Buffer): SocksRequest | undefined {
  const [version, command, , type, nameLength] = bytes;
  if (nameLength === undefined) return undefined;
  if (version !== SOCKS_VERSION || command !== CONNECT) return { length: 0, problem: "bad_command" };
  if (type !== IPV4 && type !== NAME && type !== IPV6) return { length: 0, problem: "bad_address" };
  const end = type === NAME ? 5 + nameLength : type === IPV4 ? 8 : 20;
  if (bytes.length < end + 2) return undefined;
  const field = bytes.subarray(type === NAME ? 5 : 4, end);
  const text =
    type === NAME
      ? field.toString()
      : type === IPV4
        ? field.join(".")
        : field.toString("hex").replace(/.{4}(?!$)/g, "$&:");
  const [host, port] = [normalizeHost(text), bytes.readUInt16BE(end)];
  return {
    length: end + 2,
    ...(host !== undefined && isPort(port) ? { endpoint: { host, port } } : { problem: "bad_address" }),
  };
}

export const requestReply = (reply: keyof typeof REPLIES): Buffer =>
  Buffer.of(SOCKS_VERSION, REPLIES[reply], 0, IPV4, 0, 0, 0, 0, 0, 0);
