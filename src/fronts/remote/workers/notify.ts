// Tells the hub's `session.notify_url` of requests in joined sessions, which may have no way out but the hub.
import type { TimelineEvent } from "../../../protocol/events.ts";
import { notifyUrl } from "../../../session/notify-url.ts";
import type { Hub } from "./hub.ts";

export function notifyForWorkers(url: string, hub: Hub, warn: (text: string) => void, closing: AbortSignal): void {
  function subscribe(listener: (event: TimelineEvent) => void): void {
    hub.on("connected", (id) => {
      const connect = hub.find(id)?.operator(() => link?.close(), true);
      const link = connect?.((update) => {
        if (update.type === "event") listener(update.event);
      });
      // Nobody can answer from here, so the session must not count it as a screen.
      link?.send({ type: "watch_only" });
    });
  }
  notifyUrl(url, { subscribe, warn }, process.env, closing);
}
