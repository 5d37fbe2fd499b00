import { PaddockError } from "../base/errors.ts";
import type { GrantKind } from "../protocol/grants.ts";
import type { ToolInput } from "../protocol/tools.ts";
import { grantedResult } from "./commands/result.ts";
import { deadlineIn, resultBy } from "./commands/wait.ts";
import type { Handler } from "./handler.ts";

type AccessField = Exclude<keyof ToolInput<"request_access">, "reason" | "create" | "wait_seconds">;

const FIELDS: [AccessField, GrantKind][] = [
  ["write", "write"],
  ["read", "read"],
  ["hosts", "host"],
  ["ports", "port"],
  ["host_ports", "host_port"],
  ["sockets", "socket"],
  ["devices", "device"],
  ["env", "env"],
  ["credentials", "credential"],
];

export const requestAccess: Handler<"request_access"> = async (context, input, call) => {
  const deadline = deadlineIn(input.wait_seconds);
  const asFile = input.create === "file";
  const wanted = FIELDS.flatMap(([field, kind]) =>
    (input[field] ?? []).map((name) => ({ kind, name: String(name), asFile })),
  );
  if (wanted.length === 0) {
    const fields = FIELDS.map(([field]) => field).join(", ");
    throw new PaddockError("invalid_argument", "Nothing was asked for.", `One of ${fields} is needed.`);
  }
  const asked = await context.requestAccess(wanted, input.reason, call.client);
  return "job" in asked ? resultBy(deadline, context, asked.job, call) : grantedResult(asked.urls);
};
