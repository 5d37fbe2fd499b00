// Shows recorded changes, from the stored copies. It never looks at the project itself.
import { sep } from "node:path";
import { fromBytes } from "../../base/bytes.ts";
import { count, visible } from "../../base/text.ts";
import { fold, hasContent, movesIn, nameIn, notable } from "../../history/changes.ts";
import { damagedStep, isInScope, stepNumbered } from "../../history/steps.ts";
import type { Store } from "../../history/store.ts";
import { absolutePath, isWithin } from "../../os/paths.ts";
import type { DiffOptions } from "../../protocol/checkpoints.ts";
import type { FileChange } from "../../protocol/events.ts";
import {
  UNKEPT_REASONS,
  type JournalRecord,
  type Scope,
  type TrackedRoot,
  type TreeChange,
  type TreeEntry,
} from "../../protocol/history.ts";
import { deniedIn, isDeniedChange, type IsDenied } from "../denied-paths.ts";
import { isEnvFile } from "../env-files.ts";
import { type ContentDiff, describeChange, diffContents } from "./describe-change.ts";
import { describeRef } from "./refs.ts";

const MAX_NAMED_UNRECORDED = 20;
const NOTHING = Buffer.alloc(0);

interface Contents {
  before: Buffer | undefined;
  after: Buffer | undefined;
  remarks: string[];
}

export interface ChangedPath {
  /** Absolute. A change of git's refs has none. */
  path?: string;
  name: string;
  notes: string[];
  /** Absent where the notes say all that can be said. */
  contents?: ContentDiff & Pick<FileChange, "action">;
}

/** Steps of version 1 have no mark on their entries. */
const holdsValues = ({ path, before, after }: TreeChange): boolean =>
  before?.holdsValues ?? after?.holdsValues ?? isEnvFile(path);

function remarksOn({ before, after }: TreeChange): string[] {
  const remarks: string[] = [];
  const odd = [before, after].find((entry) => entry !== undefined && entry.kind !== "file");
  if (odd?.kind === "link") remarks.push("a symbolic link");
  if (odd?.kind === "folder") remarks.push("a folder");
  if (odd?.kind === "unkept")
    remarks.push(`${odd.why ? UNKEPT_REASONS[odd.why] : "too large or unreadable"}, so not kept`);
  if (before && after && before.mode !== after.mode)
    remarks.push(`mode ${before.mode.toString(8)} → ${after.mode.toString(8)}`);
  return remarks;
}

/** Ignored files often hold secrets, so their lines show only when `isAskedFor`. */
function contentsOf({ objects, project }: Store, change: TreeChange, isAskedFor: boolean): Contents {
  const { before, after } = change;
  const withheld = (remarks: string[]): Contents => ({ before: before && NOTHING, after: after && NOTHING, remarks });
  if ((before ?? after)?.kind === "ref") return withheld([describeRef(objects, project, change)]);
  const remarks = remarksOn(change);
  if (before?.kind === "unkept" || after?.kind === "unkept") return withheld(remarks);
  if ((before?.ignored ?? after?.ignored) && !isAskedFor && !holdsValues(change))
    return withheld([...remarks, "ignored by git"]);

  const read = (entry: TreeEntry | undefined): Buffer | undefined =>
    hasContent(entry) ? objects.get(entry.hash) : entry && NOTHING;
  const contents = { before: read(before), after: read(after), remarks };
  const isDamaged = (before && !contents.before) || (after && !contents.after);
  return isDamaged ? withheld([...remarks, "its stored copy is missing or damaged"]) : contents;
}

export function describeStored(store: Store, change: TreeChange, deadline: number): FileChange {
  const { before, after, remarks } = contentsOf(store, change, false);
  const described = describeChange(fromBytes(change.path), before, after, deadline, holdsValues(change));
  return { ...described, diff: [...remarks.map((remark) => `\\ ${remark}`), ...described.diff] };
}

/** The net effect of some records. */
export class StoredDiff {
  readonly #store: Store;
  readonly #options: DiffOptions;
  readonly #records: JournalRecord[];
  readonly #isDenied: IsDenied;
  readonly #damaged = new Set<string>();

  constructor(store: Store, scope: Scope, options: DiffOptions, roots: readonly TrackedRoot[]) {
    this.#isDenied = deniedIn(roots);
    const { only } = options;
    this.#store = store;
    this.#options = options;
    this.#records =
      only === undefined
        ? store.journal.records.filter((record) => isInScope(record, scope))
        : stepNumbered(store, only).records;
  }

  #isAskedFor(path: string): boolean {
    return this.#options.paths?.some((asked) => isWithin(path, asked)) ?? true;
  }

  #changes(): TreeChange[] {
    const all = this.#records.flatMap(({ changes, number }) => {
      const list = this.#store.loadChanges(changes);
      if (!list) this.#damaged.add(number === undefined ? "A stored list of changes is damaged." : damagedStep(number));
      return list ?? [];
    });
    return fold(all);
  }

  /** Each changed path that was asked for. `deadline` is that of `diffTexts`. */
  *paths(deadline?: number): Generator<ChangedPath> {
    const { project } = this.#store;
    const all = this.#changes();
    const moves = movesIn(all);
    const origins = new Map(moves.map(({ from, to }) => [to, from]));
    const left = new Set(moves.map(({ from }) => from));
    for (const change of notable(all).filter(({ path }) => this.#isAskedFor(fromBytes(path)))) {
      const path = fromBytes(change.path);
      const name = nameIn(project, change.path).replace(/^\//, "");
      const origin = origins.get(change.path);
      if (isDeniedChange(change, this.#isDenied)) yield { path, name, notes: ["denied now, so not shown"] };
      else if (origin !== undefined) yield { path, name, notes: [`moved from ${nameIn(project, origin)}`] };
      else if (left.has(change.path) && !change.after) yield { path, name, notes: ["moved away"] };
      else yield this.#withContents(change, name, deadline);
    }
  }

  #withContents(change: TreeChange, name: string, deadline: number | undefined): ChangedPath {
    const path = fromBytes(change.path);
    const { before, after, remarks } = contentsOf(this.#store, change, this.#options.paths?.includes(path) === true);
    if ((change.before ?? change.after)?.kind === "ref") return { name: "git", notes: [remarks.join()] };
    const diff = diffContents(holdsValues(change), before, after, deadline);
    const notes = [...remarks, ...(diff.isBinary ? ["binary"] : []), ...(diff.hidesValues ? ["values hidden"] : [])];
    if (diff.encodingRemark) notes.push(diff.encodingRemark);
    const action = !before ? "created" : after ? "changed" : "deleted";
    return { path, name, notes, contents: { action, ...diff } };
  }

  /** A unified diff with paths that start at the project. All that `patch` cannot use is on lines that begin with `#`. */
  *lines(deadline?: number): Generator<string> {
    const { stat } = this.#options;
    const total = { paths: 0, added: 0, removed: 0 };
    for (const { name, notes, contents } of this.paths(deadline)) {
      total.paths++;
      if (!contents) {
        yield `# ${name}: ${notes.join()}`;
        continue;
      }
      const { action, added, removed, lineCount, lines, hidesValues, encodingRemark } = contents;
      total.added += added;
      total.removed += removed;
      if (stat) {
        yield [`${action}  ${name}`, ...(lineCount > 0 ? [`+${added} -${removed}`] : []), ...notes].join("  ");
        continue;
      }
      if (notes.length > 0 || lineCount === 0) yield `# ${name}: ${[action, ...notes].join(", ")}`;
      const isOnlyForReading = hidesValues || encodingRemark !== undefined;
      if (isOnlyForReading) for (const line of lines) yield `#   ${line}`;
      if (lineCount === 0 || isOnlyForReading) continue;
      // A tab tells `patch` where a name with a space ends.
      const header = name.replaceAll(sep, "/") + (name.includes(" ") ? "\t" : "");
      yield `--- ${action === "created" ? "/dev/null" : `a/${header}`}`;
      yield `+++ ${action === "deleted" ? "/dev/null" : `b/${header}`}`;
      yield* lines;
    }
    if (stat && total.paths > 0) yield `${count(total.paths, "path")}, +${total.added} -${total.removed}`;
  }

  /** What the diff cannot show. Call after `paths` or `lines`. */
  ending(): string[] {
    const { project, journal } = this.#store;
    const byAgent = this.#records.filter(({ author }) => author !== undefined);
    const named = byAgent
      .flatMap(({ unrecorded }) => unrecorded)
      .filter(({ path }) => this.#isAskedFor(absolutePath(path, { cwd: project, home: project })));
    const lines = Object.entries(UNKEPT_REASONS).flatMap(([why, reason]) => {
      const paths = [...new Set(named.filter((entry) => entry.why === why).map(({ path }) => path))];
      const more = paths.length > MAX_NAMED_UNRECORDED ? [`and ${paths.length - MAX_NAMED_UNRECORDED} more`] : [];
      return paths.length > 0 ? [`  ${reason}: ${[...paths.slice(0, MAX_NAMED_UNRECORDED), ...more].join(", ")}`] : [];
    });
    const unnamed = byAgent.reduce((sum, record) => sum + record.unrecordedCount - record.unrecorded.length, 0);
    if (unnamed > 0 && !this.#options.paths) lines.push(`  and ${count(unnamed, "more change")}`);
    if (lines.length > 0) lines.unshift("These changed too, and are not kept, so undo cannot restore them:");
    return [...lines, ...this.#damaged, ...(journal.damage ? [journal.damage] : [])].map(
      (line) => `# ${visible(line)}`,
    );
  }
}
