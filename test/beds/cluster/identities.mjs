// A new certificate for each run, and a token for each part of the cluster, so that each has only its usual rights.
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../host.mjs";
import { API_SERVICE, CONTROL_PLANE } from "./network.mjs";

const USERS = {
  admin: { name: "admin", group: "system:masters" },
  scheduler: { name: "system:kube-scheduler" },
  controllers: { name: "system:kube-controller-manager" },
  kubelet: { name: "system:node:bed", group: "system:nodes" },
  proxy: { name: "system:kube-proxy" },
};

function kubeconfig(certificate, token) {
  const cluster = { server: `https://${CONTROL_PLANE}:6443`, "certificate-authority-data": btoa(certificate) };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "bed", cluster }],
    users: [{ name: "bed", user: { token } }],
    contexts: [{ name: "bed", context: { cluster: "bed", user: "bed" } }],
    "current-context": "bed",
  });
}

/** Writes cert.pem, key.pem, tokens.csv, and USER.kubeconfig for each user. The one certificate serves every end. */
export function writeIdentities(folder, hostNames) {
  const names = [`IP:${CONTROL_PLANE}`, `IP:${API_SERVICE}`, ...hostNames.map((name) => `DNS:${name}`)];
  const options = [
    ["-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"],
    ["-subj", "/CN=bed", "-addext", `subjectAltName=${names.join(",")}`, "-keyout", "key.pem", "-out", "cert.pem"],
  ].flat();
  run("openssl", ["req", ...options], { cwd: folder, stdio: "pipe" });
  const certificate = readFileSync(join(folder, "cert.pem"), "utf8");

  let tokens = "";
  for (const [user, { name, group = "bed" }] of Object.entries(USERS)) {
    const token = randomBytes(24).toString("hex");
    tokens += `${token},${name},${user},${group}\n`;
    writeFileSync(join(folder, `${user}.kubeconfig`), kubeconfig(certificate, token));
  }
  writeFileSync(join(folder, "tokens.csv"), tokens);
}
