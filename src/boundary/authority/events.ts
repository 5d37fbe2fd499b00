import type { NewEvent } from "../../protocol/events.ts";

/** Where the authority records what it asks, allows and takes back. In a session this is the timeline. */
export interface EventSink {
  emit(event: NewEvent): void;
  warn(text: string): void;
}
