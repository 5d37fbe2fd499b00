import { isLoopbackHost } from "../../boundary/egress/addresses.ts";
import { normalizeHost } from "../../boundary/policy/hosts.ts";
import { PaddockError } from "../../base/errors.ts";
import { Worker } from "../remote/workers/worker.ts";
import type { StartOptions } from "./session-options.ts";
import { start } from "./start.ts";

export function join(
  text: string,
  { allowHubApprovals = false, ...options }: StartOptions & { allowHubApprovals?: boolean },
): Promise<number> {
  if (!/^https?:\/\/[^/]+\/join\/[\w-]+$/.test(text.trim()) || !URL.canParse(text))
    throw new PaddockError(
      "invalid_argument",
      `${text} is not an invitation.`,
      "It looks like https://HOST/join/TOKEN; the hub's console or `paddock invite` makes one.",
    );
  const url = new URL(text);
  return start(undefined, options, ({ session, callTool }) => {
    if (url.protocol === "http:" && !isLoopbackHost(normalizeHost(url.hostname) ?? ""))
      session.timeline.warn(`${url.origin} is not https, so the network between can read and forge calls.`);
    return new Worker(session, callTool, allowHubApprovals).run(url);
  });
}
