// SQLite keeps a journal beside a database, and in WAL mode needs one even to read. Its errors name no path.
import { closeSync, constants, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { unless } from "../base/errors.ts";
import { showsHost } from "../boundary/policy/rules.ts";
import { isWithin } from "../os/paths.ts";
import type { Denial } from "../protocol/grants.ts";
import { commandText, type Explanation, pathsNamedIn, type Scene } from "./scene.ts";

const CANNOT_OPEN = /unable to open (the )?database|SQLITE_CANTOPEN/i;
const READ_ONLY = /attempt to write a readonly database|SQLITE_READONLY/i;
const DATABASE_NAME = /\.(db|sqlite)3?$/;
const MAGIC = "SQLite format 3\0";
const WRITE_VERSION_OFFSET = 18;
const WAL_VERSION = 2;

function journalModeOf(path: string): "wal" | "rollback" | undefined {
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
  const fd = unless(["ENOENT", "EACCES", "EPERM", "ELOOP"], () => openSync(path, flags));
  if (fd === undefined) return undefined;
  const header = Buffer.alloc(WRITE_VERSION_OFFSET + 1);
  try {
    readSync(fd, header);
  } finally {
    closeSync(fd);
  }
  if (!header.toString("latin1").startsWith(MAGIC)) return undefined;
  return header[WRITE_VERSION_OFFSET] === WAL_VERSION ? "wal" : "rollback";
}

function needsItsFolder(path: string, output: string, { disk, rules }: Scene): boolean {
  const { kind } = disk.entry(path);
  if (kind === "absent") return DATABASE_NAME.test(path) && disk.entry(dirname(path)).kind === "directory";
  if (kind !== "file") return false;
  if (!showsHost(rules.ruleFor(path))) return DATABASE_NAME.test(path);
  const mode = journalModeOf(path);
  return mode === "wal" || (mode === "rollback" && READ_ONLY.test(output));
}

export function databaseExplanation(output: string, scene: Scene): Explanation {
  if (!CANNOT_OPEN.test(output) && !READ_ONLY.test(output)) return { denied: [] };
  const isBlocked = (path: string): boolean =>
    scene.rules.ruleFor(dirname(path)).access !== "read_write" && scene.hostAllows("write", dirname(path));
  const path = pathsNamedIn(commandText(scene), scene).find(
    (named) => isBlocked(named) && needsItsFolder(named, output, scene),
  );
  if (path === undefined) return { denied: [] };

  const folder = dirname(path);
  const reason = `SQLite must write its journal beside ${path}, which the sandbox blocked`;
  const canAsk = scene.isGrantable(path) && !isWithin(scene.home, folder);
  const denial: Denial = { kind: "write", target: path, request: canAsk ? { reason, write: [folder] } : undefined };
  const isReadable = scene.disk.entry(path).kind === "file" && showsHost(scene.rules.ruleFor(path));
  const hint = "To read it with no grant, copy it into $TMPDIR, with its -wal file if it has one.";
  return { denied: [denial], hint: isReadable ? `The sandbox keeps ${folder} read-only. ${hint}` : undefined };
}
