// Makes programs in the sandbox trust the session's authority. Most of these variables replace a program's roots, so
// they name a bundle that has the usual roots too.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { MIB } from "../../../base/limits.ts";
import { readSmallFile } from "../../../os/disk.ts";
import type { Variables } from "../../policy/environment.ts";

// prettier-ignore
export const BUNDLE_VARIABLES = [
  "SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CONDA_SSL_VERIFY",
  "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE", "NIX_SSL_CERT_FILE", "npm_config_cafile",
];
/** These add to a program's roots, and Node reads its file at every start. */
export const EXTRA_VARIABLES = ["NODE_EXTRA_CA_CERTS", "DENO_CERT"];

const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----/g;

/** Only certificates are taken, since such a file may hold a private key too. */
export function certificatesIn(paths: readonly (string | undefined)[]): string[] {
  const texts = [...new Set(paths)].map((path) => (path ? (readSmallFile(path, 16 * MIB)?.toString() ?? "") : ""));
  return [...new Set(texts.flatMap((text) => text.match(CERTIFICATE) ?? []))];
}

/** The authorities that vouch for a host before it gets a token. */
export function upstreamRoots({ SSL_CERT_FILE, NODE_EXTRA_CA_CERTS }: Variables): string[] {
  const system = certificatesIn([SSL_CERT_FILE || SYSTEM_BUNDLES.find((path) => existsSync(path))]);
  return [...(system.length > 0 ? system : rootCertificates), ...certificatesIn([NODE_EXTRA_CA_CERTS])];
}

const JKS = { magic: 0xfeedfeed, version: 2, trustedCertificate: 2, salt: "Mighty Aphrodite", password: "changeit" };

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const shortText = (text: string): Buffer => Buffer.concat([uint32(text.length).subarray(2), Buffer.from(text)]);

/** The JVM reads no PEM. A JKS store is a plain list, which every JVM opens with no password. */
export function javaTrustStore(certificates: readonly string[]): Buffer {
  const entries = certificates.flatMap((pem, index) => {
    const der = Buffer.from(pem.replace(/-----[A-Z ]+-----/g, ""), "base64");
    const time = Buffer.alloc(8);
    return [
      uint32(JKS.trustedCertificate),
      shortText(`root-${index}`),
      time,
      shortText("X.509"),
      uint32(der.length),
      der,
    ];
  });
  const store = Buffer.concat([uint32(JKS.magic), uint32(JKS.version), uint32(certificates.length), ...entries]);
  const password = Buffer.from(JKS.password, "utf16le").swap16();
  return Buffer.concat([store, createHash("sha1").update(password).update(JKS.salt).update(store).digest()]);
}
