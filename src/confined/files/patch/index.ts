import { basename, dirname, join } from "node:path";
import { anchorPath, type Origin } from "../../../os/paths.ts";
import { PaddockError } from "../../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../../protocol/file-operations.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { firstThatFit } from "../../../base/json.ts";
import { clip, count } from "../../../base/text.ts";
import { describeChange } from "../../../explain/diffs/describe-change.ts";
import type { Guard } from "../guard.ts";
import { toBytes } from "../../../base/bytes.ts";
import { BOM, checkEncoding } from "../source-text.ts";
import { applyWrites } from "../transaction.ts";
import { inspectTarget, inspectText, refuseUnlessText } from "../write.ts";
import { BEGIN, parseEnvelope } from "./envelope.ts";
import { applyHunks } from "./hunks.ts";
import type { FilePatch, Hunk } from "./model.ts";
import { linesLeft } from "./refusals.ts";
import { parseUnified } from "./unified.ts";

// Half of the smallest result that a session can be set to.
const MAX_NOTE_BYTES = 1024;

export function parsePatch(text: string): FilePatch[] {
  const lines = text.replace(/^\ufeff|\r?\n$/g, "").split(/\r?\n/);
  const first = lines.find((line) => BEGIN.test(line) || /^(--- |diff |@@)/.test(line)) ?? "";
  const files = BEGIN.test(first) ? parseEnvelope(lines) : parseUnified(lines);
  const isVoid = ({ from, to, hunks, mode }: FilePatch): boolean =>
    `${from}${to}`.includes("\0") ||
    from === "" ||
    to === "" ||
    (from === to && (!from || (mode === undefined && hunks.every((hunk) => hunk.lines.length === 0))));
  const empty = files.find(isVoid);
  if (files.length > 0 && !empty) return files;
  throw new PaddockError(
    "invalid_argument",
    empty ? `The patch has no change for ${JSON.stringify(empty.from ?? "")}.` : "The patch names no file.",
    "A patch is a unified diff, with `---` and `+++` lines, or runs from `*** Begin Patch` to `*** End Patch`.",
  );
}

/** Sections of a patch that follow each other and concern one file. Each applies to what the one before has left. */
interface FileSections extends Omit<FilePatch, "hunks"> {
  sections: Hunk[][];
}

/** A file is then read and split into lines once, however many sections it has. */
function joinSections(patches: readonly FilePatch[]): FileSections[] {
  const files: FileSections[] = [];
  for (const { from, to, mode, hunks } of patches) {
    const last = files.at(-1);
    if (last && from === to && last.to === from && mode === undefined) last.sections.push(hunks);
    else files.push({ from, to, mode, sections: [hunks] });
  }
  return files;
}

interface Draft {
  path: string;
  before: Buffer | undefined;
  content: Buffer | undefined;
  mode: number | undefined;
}

/** The files as the patch has left them so far. Nothing is on disk until all of it fits. */
class Drafts {
  readonly all = new Map<string, Draft>();
  /** A sentence for each hunk that did not fit exactly as it was written. */
  readonly looseMatches: string[] = [];
  readonly #guard: Guard;
  readonly #origin: Origin;

  constructor(guard: Guard, origin: Origin) {
    this.#guard = guard;
    this.#origin = origin;
  }

  #open(name: string, mustExist: boolean): Draft {
    const target = inspectTarget(this.#guard, anchorPath(name, this.#origin));
    const { path, mode, exists, content } = target;
    const known = this.all.get(path);
    if (!known && mustExist && !content) inspectText(this.#guard, path);
    const before = content ?? (exists ? Buffer.alloc(0) : undefined);
    const draft = known ?? { path, before, content: before, mode };
    this.all.set(path, draft);
    if (mustExist === (draft.content !== undefined)) return draft;
    throw mustExist
      ? new PaddockError("not_found", `${path} was deleted earlier in the patch.`, "Nothing was changed.")
      : new PaddockError(
          "invalid_argument",
          `${path} already exists.`,
          "The patch can update it, or delete it first. Nothing was changed.",
        );
  }

  /** Removing a symlink must not remove what it points to. */
  #linkAt(name: string): string | undefined {
    const disk = new DiskSnapshot();
    const anchored = anchorPath(name, this.#origin);
    const path = join(disk.realPath(dirname(anchored)), basename(anchored));
    return disk.stats(path)?.isSymbolicLink() ? path : undefined;
  }

  apply({ from, to, sections, mode }: FileSections): void {
    const link = from !== undefined && from !== to ? this.#linkAt(from) : undefined;
    if (link && to !== undefined)
      throw new PaddockError("not_a_file", `${link} is a symbolic link.`, "`mv` renames it.");
    if (link)
      return void this.all.set(link, { path: link, before: Buffer.alloc(0), content: undefined, mode: undefined });

    const source = from === undefined ? undefined : this.#open(from, true);
    const before = source?.content ?? Buffer.alloc(0);
    const path = source?.path ?? to ?? "";
    const hunks = sections.flat();
    if (hunks.length > 0) refuseUnlessText(before, path);
    checkEncoding(
      before,
      toBytes(hunks.flatMap(({ lines }) => lines.map(({ sign, text }) => (sign === "+" ? text : ""))).join("")),
      path,
    );
    const patched = hunks.length > 0 ? applyHunks(before.toString("latin1"), sections, path) : undefined;
    if (to === undefined && patched && patched.text !== "" && patched.text !== BOM) throw linesLeft(path, patched.text);
    const content = patched ? Buffer.from(patched.text, "latin1") : before;
    for (const match of patched?.looseMatches ?? []) this.looseMatches.push(`${clip(from ?? path, 100)}: ${match}`);
    if (source) source.content = undefined;
    if (to !== undefined)
      Object.assign(this.#open(to, false), { content }, (mode ?? source?.mode) ? { mode: mode ?? source?.mode } : {});
  }
}

function noteOn(looseMatches: string[]): string | undefined {
  const listed = firstThatFit(looseMatches, MAX_NOTE_BYTES);
  const unlisted = looseMatches.length - listed.length;
  if (unlisted > 0) listed.push(`${count(unlisted, "more hunk")} matched loosely.`);
  return listed.join(" ") || undefined;
}

export function applyPatch(guard: Guard, { path: cwd, home, patch }: FileInputs["patch"]): FileOutput<"patch"> {
  const drafts = new Drafts(guard, { cwd, home });
  for (const file of joinSections(parsePatch(patch))) drafts.apply(file);
  const changes = [...drafts.all.values()].filter(({ before, content }) => before ?? content);
  applyWrites(guard, changes);
  return {
    changes: changes.map(({ path, before, content }) => describeChange(path, before, content)),
    note: noteOn(drafts.looseMatches),
  };
}
