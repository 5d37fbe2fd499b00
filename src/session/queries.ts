// Answers what a screen asks about a session.
import { KIB } from "../base/limits.ts";
import { trimPartialEnd, trimPartialStart } from "../base/utf8.ts";
import { readProject } from "../boundary/authority/projects.ts";
import { describeLimits } from "../explain/limits.ts";
import { isWithin } from "../os/paths.ts";
import { type Grant, sameGrant } from "../protocol/grants.ts";
import type { Answer, Query, QueryOf } from "../protocol/queries.ts";
import type { Review } from "./history/review.ts";
import type { SessionParts } from "./parts.ts";
import { readPast } from "./past.ts";

const OUTPUT_PAGE_BYTES = 64 * KIB;

export interface QueriedSession extends SessionParts {
  readonly review: Review;
  /** The folder of its audit log. */
  readonly archive: string;
}

function rememberedGrants({ locations, cwd }: SessionParts): Grant[] {
  try {
    return readProject(locations, cwd).grants;
  } catch {
    // The next session restores nothing from such a record, and revoking must work without it.
    return [];
  }
}

function access(session: SessionParts): Answer<"get_access"> {
  const { sandbox, settings, permissions, credentials } = session;
  const remembered = rememberedGrants(session);
  return {
    limits: describeLimits(sandbox.limits),
    writable: sandbox.writableRoots(),
    hosts: settings.network.enabled ? undefined : [...settings.network.allow],
    grants: permissions.grants.map((grant) => ({
      ...grant,
      warnings: permissions.dangers(grant),
      remembered: remembered.some((other) => sameGrant(grant, other)),
    })),
    credentials: credentials.list().map(({ name, hosts, granted }) => ({ name, hosts, granted })),
  };
}

/** Flagged paths come first. */
async function changes(session: QueriedSession, query: QueryOf<"get_changes">): Promise<Answer<"get_changes">> {
  const found = await session.review.changes(query);
  // A flag on the session's own folder says nothing of any one file in it.
  const flagged = [...session.flags.flagged.keys()].filter((path) => path !== session.cwd);
  const isFlagged = (path?: string): boolean => path !== undefined && flagged.some((flag) => isWithin(path, flag));
  const files = found.files.map((file) => ({ ...file, is_flagged: isFlagged(file.path) }));
  return { ...found, files: files.toSorted((a, b) => Number(b.is_flagged) - Number(a.is_flagged)) };
}

function output({ jobs }: SessionParts, { job_id, stream, offset }: QueryOf<"get_output">): Answer<"get_output"> {
  const job = jobs.get(job_id);
  const log = job.output[stream];
  const start = log.nextKept(offset ?? Math.max(0, log.length - OUTPUT_PAGE_BYTES));
  const read = log.read(start, OUTPUT_PAGE_BYTES);
  // The rest of a last character may be still to come, unless nothing follows what was read.
  const isLast = job.finished && read.length < OUTPUT_PAGE_BYTES;
  const bytes = isLast ? read : trimPartialEnd(read);
  return { text: trimPartialStart(bytes).toString(), start, end: start + bytes.length, length: log.length };
}

export async function answerQuery(session: QueriedSession, query: Query): Promise<Answer<Query["type"]>> {
  switch (query.type) {
    case "get_access":
      return access(session);
    case "get_steps":
      return session.review.stepsBefore(query.before);
    case "get_changes":
      return changes(session, query);
    case "get_output":
      return output(session, query);
    case "get_log":
      return readPast(session.archive, query.before);
  }
}
