// Carries out what the person says, from any screen.
import { failureOf, PaddockError } from "../base/errors.ts";
import { count } from "../base/text.ts";
import { GAPS } from "../boundary/policy/gaps.ts";
import { describeLimits } from "../explain/limits.ts";
import { DiskSnapshot } from "../os/disk.ts";
import type { TimelineEvent } from "../protocol/events.ts";
import type { Call, ConnectOperator, Instruction, OperatorUpdate, Order } from "../protocol/messages.ts";
import { isQuery } from "../protocol/queries.ts";
import type { SessionParts } from "./parts.ts";
import { answerQuery, type QueriedSession } from "./queries.ts";

export interface OperatedSession extends QueriedSession {
  close(): Promise<void>;
}

type InstructionOf<Type extends Instruction["type"]> = Extract<Instruction, { type: Type }>;

async function statusLines({ id, settings, approvals, startup, sandbox }: SessionParts): Promise<string[]> {
  const lines = [`session  ${id}`, `mode     ${approvals.mode}`, `profile  ${settings.profile}`];
  try {
    const { name, gaps, notes } = await startup.ready();
    const gapLines = gaps.length > 0 ? gaps.map((gap) => `gap      ${gap}: ${GAPS[gap]}`) : ["gaps     none"];
    return [...lines, `backend  ${name}`, ...gapLines, `limits   ${describeLimits(sandbox.limits)}`, ...notes];
  } catch (error) {
    return [...lines, `backend  not running: ${failureOf(error).message}`, "gaps     none"];
  }
}

function permissionLines({ sandbox, permissions, settings }: SessionParts): string[] {
  const line = (kind: string, target: string): string => `${kind.padEnd(9)} ${target}`;
  const hosts = settings.network.enabled ? ["the whole network"] : settings.network.allow;
  const otherGrants = permissions.grants.filter(({ kind }) => kind !== "write");
  const lines = [
    ...sandbox.writableRoots().map((root) => line("write", root)),
    ...hosts.map((host) => line("host", host)),
    ...otherGrants.map(({ kind, target }) => line(kind, target)),
  ];
  return lines.length > 0 ? lines : ["Nothing is writable, and nothing is granted."];
}

function jobLines({ jobs }: SessionParts): string[] {
  const lines = jobs.live().map((job) => {
    const status = job.state.kind === "background" ? "background" : job.status;
    return `${job.id}  ${status}  ${job.label}`;
  });
  return lines.length > 0 ? lines : ["No job is running."];
}

function answer({ approvals }: SessionParts, instruction: InstructionOf<"answer">, by: string): string[] {
  const { approval_id, allow, reason, remember } = instruction;
  const wasOpen = approvals.resolve(approval_id, { decision: allow ? "allowed" : "denied", by, reason, remember });
  return wasOpen ? [] : ["That request is no longer open."];
}

async function grant(session: SessionParts, { kind, name }: InstructionOf<"grant">, by: string): Promise<void> {
  const { permissions, timeline } = session;
  const wanted = permissions.resolve(kind, name);
  if (kind === "write" && !new DiskSnapshot().stats(wanted.target)) {
    throw new PaddockError("not_found", `${wanted.target} is not a folder.`, "Make it first.");
  }
  await permissions.grant([wanted], by);
  if (kind === "port")
    timeline.emit({
      type: "notice",
      level: "info",
      text: `Port ${wanted.target} is at ${session.network.urlOf(wanted)}.`,
    });
  for (const danger of permissions.dangers(wanted)) timeline.warn(danger);
}

function revoke({ permissions }: SessionParts, { kinds, name }: InstructionOf<"revoke">, by: string): Promise<void> {
  // `/permission revoke` covers names too. A screen cannot say so, since an older session would reject those kinds.
  return permissions.revoke(kinds.includes("read") ? [...kinds, "env", "credential"] : kinds, name, by);
}

/** Returns the lines of a reply. What changes the session shows on the timeline instead. */
async function carryOut(
  session: OperatedSession,
  screen: object,
  instruction: Order,
  by: string,
): Promise<string[] | void> {
  switch (instruction.type) {
    case "answer":
      return answer(session, instruction, by);
    case "set_mode":
      return session.approvals.setMode(instruction.mode, by);
    case "grant":
      return grant(session, instruction, by);
    case "revoke":
      return revoke(session, instruction, by);
    case "revoke_grant":
      return session.permissions.revoke([instruction.kind], instruction.target, by);
    case "diff":
      return session.review.diff({});
    case "diff_part":
      return session.review.diff({ stat: instruction.stat, only: instruction.only, paths: instruction.paths });
    case "undo":
      return session.review.undo({ steps: instruction.steps }, by);
    case "undo_part":
      return session.review.undo({ steps: 1, only: instruction.only, paths: instruction.paths }, by);
    case "list_steps":
      return session.review.steps();
    case "list_permissions":
      return permissionLines(session);
    case "status":
      return statusLines(session);
    case "list_jobs":
      return jobLines(session);
    case "stop_job":
      return session.jobs.get(instruction.job_id).stop("stopped", "the person stopped it");
    case "watch_only":
      return void session.screens.delete(screen);
    case "end":
      return session.close();
  }
}

/** A screen that makes calls may not show the timeline, so their reply says that an undo took place. */
async function withUndoNews({ timeline }: SessionParts, reply: Promise<string[] | void>): Promise<string[]> {
  let news: string[] = [];
  const unsubscribe = timeline.subscribe((event) => {
    if (event.type === "undone")
      news = [`Undone: ${count(event.paths, "path")}. The undo is a step, and can be undone too.`];
    // Another screen's undo may have ended while this one waited for its answer.
    if (event.type === "approval_resolved" && event.decision !== "allowed") news = [];
  });
  const lines = await reply.finally(unsubscribe);
  return [...news, ...(lines ?? [])];
}

function failureReply(error: unknown): OperatorUpdate {
  const { message, hint } = failureOf(error);
  return { type: "reply", ok: false, lines: [`${message} ${hint}`] };
}

/** `by` names the kind of screen in the record of each decision. A brief screen gets only what tells the state. */
export function operatorOf(session: OperatedSession, by: string, isBrief: boolean): ConnectOperator {
  return (receive) => {
    const { timeline, screens } = session;
    const screen = {};
    const show = (event: TimelineEvent): void => receive({ type: "event", event });
    const unsubscribe = isBrief ? timeline.followState(show) : timeline.follow(show);
    receive({ type: "caught_up", takes_calls: true });
    screens.add(screen);

    function outcomeOf(call: Call): Promise<unknown> {
      if (isQuery(call)) return answerQuery(session, call);
      const reply = carryOut(session, screen, call, by);
      return call.type === "undo" || call.type === "undo_part" ? withUndoNews(session, reply) : reply;
    }
    function takeCall(id: number, call: Call): void {
      outcomeOf(call).then(
        (value) => receive({ type: "outcome", id, value }),
        (error: unknown) => receive({ type: "outcome", id, error: failureOf(error) }),
      );
    }
    function takeOrder(order: Order): void {
      const diff = order.type === "diff" || order.type === "diff_part" || undefined;
      carryOut(session, screen, order, by).then(
        (lines) => {
          if (lines?.length) receive({ type: "reply", ok: true, lines, diff });
        },
        (error: unknown) => receive(failureReply(error)),
      );
    }
    return {
      send: (instruction) =>
        instruction.type === "call" ? takeCall(instruction.id, instruction.call) : takeOrder(instruction),
      close() {
        unsubscribe();
        screens.delete(screen);
      },
    };
  };
}
