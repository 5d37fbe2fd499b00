// Carries out what the person says, from any screen.
import { GAPS } from "../boundary/policy/gaps.ts";
import { failureOf, PaddockError } from "../base/errors.ts";
import type { ConnectOperator, Instruction } from "../protocol/messages.ts";
import { DiskSnapshot } from "../os/disk.ts";
import type { Session } from "./session.ts";

async function status(session: Session): Promise<string[]> {
  const failure = await session.sandboxFailure();
  const { backend } = session.sandbox;
  return [
    `session  ${session.id}`,
    `mode     ${session.approvals.mode}`,
    `profile  ${session.settings.profile}`,
    `backend  ${backend?.name ?? `not running: ${failure?.message}`}`,
    ...(backend?.gaps.length ? backend.gaps.map((gap) => `gap      ${gap}: ${GAPS[gap]}`) : ["gaps     none"]),
    ...(backend?.notes ?? []),
  ];
}

function permissions({ sandbox, permissions: { grants }, settings }: Session): string[] {
  const hosts = (settings.network.enabled ? ["the whole network"] : settings.network.allow).map((target) => ({
    kind: "host",
    target,
  }));
  const roots = sandbox.writableRoots().map((target) => ({ kind: "write", target }));
  const lines = [...roots, ...hosts, ...grants.filter((grant) => grant.kind !== "write")].map(
    ({ kind, target }) => `${kind.padEnd(9)} ${target}`,
  );
  return lines.length > 0 ? lines : ["Nothing is writable, and nothing is granted."];
}

function jobs(session: Session): string[] {
  const lines = session.jobs
    .live()
    .map((job) => `${job.id}  ${job.background ? "background" : job.status}  ${job.label}`);
  return lines.length > 0 ? lines : ["No job is running."];
}

async function grant(
  session: Session,
  { kind, name }: Extract<Instruction, { type: "grant" }>,
  by: string,
): Promise<void> {
  const wanted = session.permissions.resolve(kind, name);
  if (kind === "write" && !new DiskSnapshot().stats(wanted.target))
    throw new PaddockError("not_found", `${wanted.target} is not a folder.`, "Make it first.");
  await session.permissions.grant([wanted], by);
  for (const danger of session.permissions.dangers(wanted)) session.timeline.warn(danger);
}

/** Returns the lines of a reply. What changes the session shows on the timeline instead. */
async function carryOut(
  session: Session,
  screen: object,
  instruction: Instruction,
  by: string,
): Promise<string[] | void> {
  switch (instruction.type) {
    case "answer": {
      const { approval_id, allow, reason, remember } = instruction;
      const open = session.approvals.resolve(approval_id, {
        decision: allow ? "allowed" : "denied",
        by,
        reason,
        remember,
      });
      return open ? [] : ["That request is no longer open."];
    }
    case "set_mode":
      return session.approvals.setMode(instruction.mode, by);
    case "grant":
      return grant(session, instruction, by);
    case "revoke":
      return session.permissions.revoke(instruction.kinds, instruction.name, by);
    case "diff":
      return session.checkpoints.diff();
    case "undo":
      return session.checkpoints.undo(instruction.steps, by);
    case "list_permissions":
      return permissions(session);
    case "status":
      return status(session);
    case "list_jobs":
      return jobs(session);
    case "stop_job":
      return session.jobs.get(instruction.job_id).stop("stopped", "the person stopped it");
    case "watch_only":
      return void session.screens.delete(screen);
    case "end":
      return session.close();
  }
}

/** `by` names the kind of screen in the record of each decision. */
export function operatorOf(session: Session, by: string): ConnectOperator {
  return (receive) => {
    const screen = {};
    const unsubscribe = session.timeline.follow((event) => receive({ type: "event", event }));
    receive({ type: "caught_up" });
    session.screens.add(screen);
    return {
      send(instruction) {
        carryOut(session, screen, instruction, by).then(
          (lines) =>
            lines?.length &&
            receive({ type: "reply", ok: true, lines, diff: instruction.type === "diff" || undefined }),
          (error: unknown) => {
            const { message, hint } = failureOf(error);
            receive({ type: "reply", ok: false, lines: [`${message} ${hint}`] });
          },
        );
      },
      close() {
        unsubscribe();
        session.screens.delete(screen);
      },
    };
  };
}
