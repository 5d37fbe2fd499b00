import { basename, dirname, join } from "node:path";
import { anchorPath, type Origin } from "../../../os/paths.ts";
import { PaddockError } from "../../../base/errors.ts";
import type { FileInputs, FileOutput } from "../../../protocol/file-operations.ts";
import { DiskSnapshot } from "../../../os/disk.ts";
import { describeChange } from "../../../explain/diffs/describe-change.ts";
import type { Guard } from "../guard.ts";
import { toBytes } from "../../../base/bytes.ts";
import { checkEncoding } from "../source-text.ts";
import { applyWrites } from "../transaction.ts";
import { inspectTarget, inspectText, refuseUnlessText } from "../write.ts";
import { BEGIN, parseEnvelope } from "./envelope.ts";
import { applyHunks } from "./hunks.ts";
import type { FilePatch } from "./model.ts";
import { parseUnified } from "./unified.ts";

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

interface Draft {
  path: string;
  before: Buffer | undefined;
  content: Buffer | undefined;
  mode: number | undefined;
}

/** The files as the patch has left them so far. Nothing is on disk until all of it fits. */
class Drafts {
  readonly all = new Map<string, Draft>();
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

  apply({ from, to, hunks, mode }: FilePatch): void {
    const link = from !== undefined && from !== to ? this.#linkAt(from) : undefined;
    if (link && to !== undefined)
      throw new PaddockError("not_a_file", `${link} is a symbolic link.`, "`mv` renames it.");
    if (link)
      return void this.all.set(link, { path: link, before: Buffer.alloc(0), content: undefined, mode: undefined });

    const source = from === undefined ? undefined : this.#open(from, true);
    const before = source?.content ?? Buffer.alloc(0);
    const path = source?.path ?? to ?? "";
    if (hunks.length > 0) refuseUnlessText(before, path);
    checkEncoding(
      before,
      toBytes(hunks.flatMap(({ lines }) => lines.map(({ sign, text }) => (sign === "+" ? text : ""))).join("")),
      path,
    );
    const content =
      hunks.length > 0 ? Buffer.from(applyHunks(before.toString("latin1"), hunks, path), "latin1") : before;
    if (source) source.content = undefined;
    if (to !== undefined)
      Object.assign(this.#open(to, false), { content }, (mode ?? source?.mode) ? { mode: mode ?? source?.mode } : {});
  }
}

export function applyPatch(guard: Guard, { path: cwd, home, patch }: FileInputs["patch"]): FileOutput<"patch"> {
  const drafts = new Drafts(guard, { cwd, home });
  for (const file of parsePatch(patch)) drafts.apply(file);
  const changes = [...drafts.all.values()].filter(({ before, content }) => before ?? content);
  applyWrites(guard, changes);
  return changes.map(({ path, before, content }) => describeChange(path, before, content));
}
