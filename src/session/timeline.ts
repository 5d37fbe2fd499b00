import { tellsState } from "../protocol/brief.ts";
import type { NewEvent, TimelineEvent } from "../protocol/events.ts";
import type { Client } from "../protocol/messages.ts";
import { Speakers } from "./speakers.ts";

const MAX_KEPT_EVENTS = 2000;
const KEPT_OUTPUT_EVENTS = 2;
const KEPT_CREDENTIAL_USES = 500;
const KEPT_CLIENTS = 20;

/** The session's one event stream, with enough of its past for a screen that attaches later. */
export class Timeline {
  readonly #listeners = new Set<(event: TimelineEvent) => void>();
  readonly #history = new Set<TimelineEvent>();
  readonly #recent = new Map<string, TimelineEvent[]>();
  /** What a late screen needs however old it is, by the key that ends its life. */
  readonly #open = new Map<string, TimelineEvent>();
  readonly #speakers = new Speakers();
  #arrivals = 0;

  /** Says whose call comes next, unless the last one was that client's too. */
  #turnTo(client: Client | undefined): void {
    const text = client && this.#speakers.turnTo(client);
    if (text !== undefined) this.emit({ type: "notice", level: "info", text });
  }

  /** `client` is the one whose call this tells of, for an event that does not name it. */
  emit(newEvent: NewEvent, client?: Client): void {
    this.#turnTo(client ?? ("client" in newEvent ? newEvent.client : undefined));
    const event: TimelineEvent = { ...newEvent, time: new Date().toISOString() };
    this.#keep(event);
    for (const listener of this.#listeners) listener(event);
  }

  warn(text: string): void {
    this.emit({ type: "notice", level: "warning", text });
  }

  #keep(event: TimelineEvent): void {
    this.#history.add(event);
    switch (event.type) {
      case "session_started":
      case "sandbox_ready":
      case "sandbox_failed":
      case "mode_changed":
        this.#open.set(event.type, event);
        break;
      case "notice":
        if (event.lost_request !== undefined) this.#open.set(event.lost_request, event);
        if (event.client) this.#open.set(`client ${this.#arrivals++ % KEPT_CLIENTS}`, event);
        break;
      case "grant_changed":
        if (event.action === "granted") this.#open.set(`${event.kind} ${event.target}`, event);
        else this.#open.delete(`${event.kind} ${event.target}`);
        break;
      case "protected_path_changed":
        this.#open.set(`flag ${event.path}`, event);
        break;
      case "approval_requested":
        this.#open.set(event.approval_id, event);
        break;
      case "approval_resolved":
        this.#open.delete(event.approval_id);
        break;
      case "command_started":
        this.#open.set(event.job_id, event);
        break;
      case "command_output":
        this.#keepFew(event.job_id, event, KEPT_OUTPUT_EVENTS);
        break;
      case "credential_used":
        this.#keepFew(event.type, event, KEPT_CREDENTIAL_USES);
        break;
      case "command_finished":
      case "command_failed":
      case "background_finished":
        if (event.type === "command_finished" && event.background) {
          this.#open.set(`background ${event.job_id}`, event);
          break;
        }
        this.#open.delete(event.job_id);
        this.#open.delete(`background ${event.job_id}`);
        this.#recent.delete(event.job_id);
        break;
      default:
    }
    if (this.#history.size > MAX_KEPT_EVENTS) this.#forgetOldest();
  }

  /** A flood of output or of requests must not push out what else the agent did. */
  #keepFew(key: string, event: TimelineEvent, limit: number): void {
    const recent = [...(this.#recent.get(key) ?? []), event];
    for (const old of recent.splice(0, recent.length - limit)) this.#history.delete(old);
    this.#recent.set(key, recent);
  }

  #forgetOldest(): void {
    const open = new Set(this.#open.values());
    for (const event of this.#history) if (!open.has(event)) return void this.#history.delete(event);
  }

  /** As `subscribe`, beginning with the past. */
  follow(listener: (event: TimelineEvent) => void): () => void {
    for (const event of this.#history) listener(event);
    return this.subscribe(listener);
  }

  /** As `follow`, for the events that tell the state, and of the past only those that still hold. */
  followState(listener: (event: TimelineEvent) => void): () => void {
    const open = new Set(this.#open.values());
    for (const event of this.#history) if (open.has(event) && tellsState(event)) listener(event);
    return this.subscribe((event) => {
      if (tellsState(event)) listener(event);
    });
  }

  /** Returns the function that unsubscribes. */
  subscribe(listener: (event: TimelineEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
