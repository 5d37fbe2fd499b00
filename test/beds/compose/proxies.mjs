// Caddy and Traefik, configured from the blocks in docs/remote.md. Only the certificates differ: no authority is asked.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HOST } from "../clients.mjs";
import { CHECKOUT } from "../host.mjs";
import { folder, sh } from "./stack.mjs";

function documented(language) {
  const page = readFileSync(join(CHECKOUT, "docs/remote.md"), "utf8");
  return new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "ms").exec(page)[1];
}

/** Traefik serves this certificate, and Caddy signs its own with it. */
export async function makeCertificate() {
  await sh(`mkdir proxy && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 \
    -subj /CN=Check -addext subjectAltName=DNS:${HOST} -keyout proxy/key.pem -out proxy/cert.pem`);
  return readFileSync(join(folder, "proxy/cert.pem"));
}

const CADDY_OPTIONS = `{
  admin off
  default_bind 127.0.0.1
  auto_https disable_redirects
  local_certs
  skip_install_trust
  pki {
    ca local {
      root {
        cert /proxy/cert.pem
        key /proxy/key.pem
      }
    }
  }
}
`;

/** Returns the function that stops it. */
export async function startCaddy() {
  writeFileSync(join(folder, "proxy/Caddyfile"), CADDY_OPTIONS + documented("caddyfile"));
  const id = await sh(`docker run -d --network host -v "$PWD/proxy:/proxy:ro" --entrypoint caddy caddy:2 \
    run --config /proxy/Caddyfile`);
  return () => sh(`docker rm --force --volumes ${id}`);
}

const TRAEFIK_SERVICE = `  traefik:
    image: traefik:v3
    entrypoint:
      - traefik
      - --global.checknewversion=false
      - --entrypoints.websecure.address=:443
      - --providers.docker.exposedbydefault=false
      - --providers.file.filename=/proxy/certificate.yaml
    ports: ["127.0.0.1:443:443"]
    volumes: ["./proxy:/proxy:ro", "/var/run/docker.sock:/var/run/docker.sock:ro"]
`;

/** Returns the name of an override that labels Paddock and adds Traefik. */
export function writeTraefikOverride() {
  const labels = documented("yaml").replace(/^(?=.)/gm, "    ");
  writeFileSync(
    join(folder, "proxy/certificate.yaml"),
    "tls: {certificates: [{certFile: /proxy/cert.pem, keyFile: /proxy/key.pem}]}\n",
  );
  writeFileSync(join(folder, "compose.traefik.yaml"), `services:\n  paddock:\n${labels}${TRAEFIK_SERVICE}`);
  return "compose.traefik.yaml";
}
