// The parts of a file that a line starts without indenting them: tables, chapters and the like.
import { firstAtLeast } from "./line-index.ts";
import type { Line } from "./lines.ts";

const TABLE = /^\[\[?[\w"'][^\]]*\]\]?\s*([#;].*)?$/;
const UNDERLINE = /^(={3,}|-{3,}|~{3,})$/;
const FENCE = /^(```|~~~\w)/;
const YAML_KEY = /^[\w"'][^:]*:(\s|$)/;
const LATEX_TITLE = /^\\((?:sub)*)section\b/;

/** A lower level is a larger part. */
interface Section {
  style: "table" | "title" | "key" | "stage";
  level: number;
}

function sectionAt(lines: readonly Line[], index: number): Section | undefined {
  const { text = "", key = "" } = lines[index] ?? {};
  const next = lines[index + 1]?.text ?? "";
  if (TABLE.test(text)) return { style: "table", level: 1 };
  if (text.startsWith("FROM ")) return { style: "stage", level: 1 };
  const hashes = /^#+(?= )/.exec(text)?.[0];
  if (hashes) return { style: "title", level: hashes.length };
  const subs = LATEX_TITLE.exec(text)?.[1];
  if (subs !== undefined) return { style: "title", level: 1 + subs.length / "sub".length };
  if (/^\w/.test(text) && UNDERLINE.test(next)) return { style: "title", level: 1 + "=-~".indexOf(next.charAt(0)) };
  // YAML lets a list stand at the indentation of its key.
  const startsList = key.endsWith(":") && next.startsWith(`${text.slice(0, text.indexOf(key))}- `);
  return startsList && YAML_KEY.test(key) ? { style: "key", level: text.indexOf(key) } : undefined;
}

function endsSection(own: Section | undefined, other: Section): boolean {
  if (own) return other.style === own.style && other.level <= own.level;
  // In code, a line with one `#` is a comment.
  return other.style === "table" || (other.style === "title" && other.level > 1);
}

/** A line that starts a section, or else starts or ends a fenced block of code. */
interface Mark {
  index: number;
  section: Section | undefined;
}

export class Sections {
  readonly #lines: readonly Line[];
  #marks: Mark[] | undefined;
  #indexes: number[] | undefined;

  constructor(lines: readonly Line[]) {
    this.#lines = lines;
  }

  startsAt(index: number): boolean {
    return sectionAt(this.#lines, index) !== undefined;
  }

  /** Whether the section of the line at `head` ends above the line at `target`. */
  endsBetween(head: number, target: number): boolean {
    this.#marks ??= this.#lines.flatMap(({ key }, index) => {
      const section = sectionAt(this.#lines, index);
      return section || FENCE.test(key) ? [{ index, section }] : [];
    });
    this.#indexes ??= this.#marks.map(({ index }) => index);
    const marks = this.#marks.slice(firstAtLeast(this.#indexes, head + 1), firstAtLeast(this.#indexes, target));
    const own = sectionAt(this.#lines, head);
    let isFenced = false;
    for (const { section } of marks) {
      if (!section) isFenced = !isFenced;
      else if (!isFenced && endsSection(own, section)) return true;
    }
    return false;
  }
}
