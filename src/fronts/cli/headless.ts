import type { SessionOptions } from "../../session/wiring.ts";
import type { TimelineEvent } from "../../protocol/events.ts";
import { printNote } from "./exit.ts";
import { type OpenSession, openSession } from "./open-session.ts";
import { randomSessionId } from "../../session/random-id.ts";
import { loginEnvironment } from "./login-environment.ts";

/** What a person who has no screen must still be told. */
export function warningOf(event: TimelineEvent): string | undefined {
  if (event.type === "notice" && event.level === "warning") return event.text;
  if (event.type === "sandbox_failed") return `${event.error.code}: ${event.error.message} ${event.error.hint}`;
  if (event.type === "sandbox_ready" && event.gaps.length > 0)
    return `the ${event.backend} backend has gaps: ${event.gaps.join(", ")}`;
  return undefined;
}

/** A session with no screen of its own. `fromLoginShell` is for desktop clients, which strip PATH. */
export async function openHeadless(
  options: Omit<SessionOptions, "id" | "inherited">,
  fromLoginShell: boolean,
  id: string = randomSessionId(),
): Promise<OpenSession> {
  const { cwd, locations } = options;
  const inherited = fromLoginShell ? await loginEnvironment(locations, cwd) : { ...process.env };
  const opened = await openSession({ ...options, id, inherited });
  printNote(`session ${id} in ${cwd}. To watch and approve: paddock attach ${id}`);
  // This log is the only place where a person with no screen may look.
  opened.session.timeline.follow((event) => {
    const warning = warningOf(event);
    if (warning !== undefined) printNote(warning);
  });
  return opened;
}
