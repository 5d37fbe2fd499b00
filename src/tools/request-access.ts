import { PaddockError } from "../base/errors.ts";
import { type Grant, type GrantKind, sameGrant } from "../protocol/grants.ts";
import { jsonResult, type ToolResult } from "../protocol/results.ts";
import type { ToolInput } from "../protocol/tools.ts";
import { jobAfterApproval } from "./commands/approval.ts";
import { firstResult } from "./commands/wait.ts";
import type { Handler } from "./handler.ts";

const KINDS: [Exclude<keyof ToolInput<"request_access">, "reason" | "wait_seconds">, GrantKind][] = [
  ["write", "write"],
  ["read", "read"],
  ["hosts", "host"],
  ["ports", "port"],
  ["host_ports", "host_port"],
  ["sockets", "socket"],
  ["devices", "device"],
];

export const requestAccess: Handler<"request_access"> = async (session, input, context) => {
  const { permissions, network } = session;
  await session.ready();
  const grants: Grant[] = KINDS.flatMap(([field, kind]) =>
    (input[field] ?? []).map((name) => permissions.resolve(kind, String(name))),
  );
  if (grants.length === 0)
    throw new PaddockError(
      "invalid_argument",
      "Nothing was asked for.",
      `One of ${KINDS.map(([field]) => field).join(", ")} is needed.`,
    );

  function granted(): ToolResult {
    const urls = grants.filter(({ kind }) => kind === "port").map((grant) => network.urlOf(grant));
    return jsonResult({ status: "granted", urls: urls.length > 0 ? urls : undefined });
  }
  const missing = grants.filter(
    (grant, index) => !permissions.covers(grant) && grants.findIndex((other) => sameGrant(grant, other)) === index,
  );
  if (missing.length === 0) return granted();

  const question = permissions.question("Widen the sandbox for this session", missing, input.reason);
  const job = jobAfterApproval(session, "request_access", question, async (approved, { by, remember }) => {
    await permissions.grant(missing, by, remember);
    approved.result = granted();
    approved.finish();
  });
  return firstResult(session, job, input.wait_seconds, context);
};
