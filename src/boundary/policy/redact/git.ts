// git's configuration, by the grammar of git-config(1).
import { type Filter, Scanner } from "./filter.ts";

const BLANK = /\s+/y;
const COMMENT = /[#;][^\n]*/y;
const SECTION = /\[([\w.-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\]/y;
/** A value ends at a comment or at the end of a line, unless that is quoted or escaped. */
const SETTING = /([A-Za-z][\w-]*)[ \t]*(?:=((?:[^"\\#;\n]|\\\r?[^]|"(?:[^"\\\n]|\\\r?[^])*")*))?(?=[#;\r\n]|$)/y;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", b: "\b", "\n": "" };

function decode(raw: string): string {
  return raw.trim().replace(/\\\r?([^])|"/g, (_, escaped: string = "") => ESCAPES[escaped] ?? escaped);
}

function encode(value: string): string {
  return `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

export interface RedactedGitConfig {
  text: string;
  /** The files that it includes, as it names them. */
  includes: string[];
}

/** The filter sees a key as `section.name`, without its subsection: a branch may well be called `token`. */
export function redactGitConfig(text: string, filter: Filter): RedactedGitConfig {
  const scanner = new Scanner(text);
  const result: RedactedGitConfig = { text: "", includes: [] };
  let section = "";
  while (!scanner.isDone) {
    if (scanner.take(BLANK)) continue;
    const comment = scanner.take(COMMENT);
    if (comment) {
      filter.dropComment(comment[0]);
      continue;
    }
    const header = scanner.take(SECTION);
    if (header) {
      const [, name = "", subsection] = header;
      section = name.toLowerCase().replace(/\..*/, "");
      result.text += subsection === undefined ? `[${name}]\n` : `[${name} "${filter.clean(subsection)}"]\n`;
      continue;
    }

    const [, name = "", raw] = scanner.expect(SETTING);
    const key = `${section}.${name}`;
    // A name alone means true.
    const value = raw === undefined ? "true" : decode(raw);
    if (/^include(if)?\.path$/i.test(key)) result.includes.push(value);
    // A helper that is written in place prints the password, in any way that a shell can.
    const printsPassword = section === "credential" && /^!.*(password|\becho\b|\bprintf\b)/is.test(value);
    if (printsPassword) filter.withhold();
    if (printsPassword || (value !== "" && !filter.keeps(key, value))) continue;
    const cleaned = filter.clean(value);
    const spelled = cleaned === value ? raw?.trim() : encode(cleaned);
    result.text += spelled === undefined ? `\t${name}\n` : `\t${name} = ${spelled}\n`;
  }
  return result;
}
