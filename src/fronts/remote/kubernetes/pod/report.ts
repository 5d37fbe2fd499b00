import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../../base/errors.ts";
import { REPORT_PATH } from "../../workers/wire.ts";
import { retryPause, revokedBy } from "../../workers/worker.ts";
import type { Report } from "../wire.ts";

const REQUEST_MS = 10_000;

/** Tells the hub how the start goes. It keeps trying while the hub is away. */
export async function sendReport(hub: URL, token: string, report: Report, warn: (text: string) => void): Promise<void> {
  for (let failures = 0; ; failures++) {
    const outcome = await fetch(new URL(REPORT_PATH, hub), {
      method: "POST",
      headers: { Authorization: `Bearer ${token}` },
      body: JSON.stringify(report),
      redirect: "error",
      signal: AbortSignal.timeout(REQUEST_MS),
    }).then(
      async (response) => {
        await response.body?.cancel();
        return response.status;
      },
      (error: unknown) => messageOf(error instanceof Error ? (error.cause ?? error) : error),
    );
    if (outcome === 204) return;
    if (outcome === 401) throw revokedBy(hub);
    if (failures === 0) warn(`${hub.origin} cannot be reached (${outcome}), and is tried again.`);
    await sleep(retryPause(failures));
  }
}
