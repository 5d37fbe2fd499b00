import type { SessionOptions } from "../../session/session.ts";
import { loginPath } from "../../boundary/authority/login-path.ts";
import { printNote } from "./exit.ts";
import { type OpenSession, openSession, randomSessionId } from "./open-session.ts";

/** A session with no screen of its own. `fromLoginShell` is for desktop clients, which strip PATH. */
export async function openHeadless(
  options: Omit<SessionOptions, "id" | "inherited">,
  fromLoginShell: boolean,
): Promise<OpenSession> {
  const { cwd, locations } = options;
  const id = randomSessionId();
  const PATH =
    fromLoginShell && process.platform !== "win32" ? await loginPath(locations.home, [cwd]) : process.env.PATH;
  const opened = await openSession({ ...options, id, inherited: { ...process.env, PATH } });
  printNote(`session ${id} in ${cwd}. To watch and approve: paddock attach ${id}`);
  // This log is the only place where a person with no screen may look.
  opened.session.timeline.follow((event) => {
    if (event.type === "notice" && event.level === "warning") printNote(event.text);
    if (event.type === "sandbox_failed") printNote(`${event.error.code}: ${event.error.message} ${event.error.hint}`);
    if (event.type === "sandbox_ready" && event.gaps.length > 0)
      printNote(`the ${event.backend} backend has gaps: ${event.gaps.join(", ")}`);
  });
  return opened;
}
