// Changes settings in the text of a git configuration file, and leaves every other byte as it is.
import { isDeepStrictEqual } from "node:util";
import { scanGitConfig, type GitConfigPart, type GitSetting } from "./git-config.ts";

/** The values of each key, which is spelled as `git config --list` does. No values: the key is not set. */
export type GitValues = ReadonlyMap<string, readonly string[]>;

type Section = Pick<GitSetting, "section" | "subsection">;

interface Splice {
  start: number;
  end: number;
  text: string;
}

const sectionName = ({ section, subsection }: Section): string =>
  subsection === undefined ? section : `${section}.${subsection}`;

export const keyOf = (setting: GitSetting): string => `${sectionName(setting)}.${setting.key}`;

export function settingOf(name: string, value: string): GitSetting {
  const [first, last] = [name.indexOf("."), name.lastIndexOf(".")];
  const subsection = first === last ? undefined : name.slice(first + 1, last);
  return { section: name.slice(0, first), subsection, key: name.slice(last + 1), value };
}

export function valuesIn(text: string): GitValues {
  const values = new Map<string, string[]>();
  for (const { setting } of scanGitConfig(text)) {
    if (!setting) continue;
    const list = values.get(keyOf(setting)) ?? [];
    list.push(setting.value);
    values.set(keyOf(setting), list);
  }
  return values;
}

/** The keys whose values differ, with those of `after`. */
export function changedValues(before: GitValues, after: GitValues): GitValues {
  const keys = [...new Set([...after.keys(), ...before.keys()])];
  const changed = keys.filter((key) => !isDeepStrictEqual(before.get(key) ?? [], after.get(key) ?? []));
  return new Map(changed.map((key) => [key, after.get(key) ?? []]));
}

const escape = (text: string): string => text.replace(/["\\]/g, "\\$&");

function lineOf({ key, value }: GitSetting): string {
  const escaped = escape(value).replaceAll("\n", "\\n").replaceAll("\t", "\\t");
  return `\t${key} = ${/^\s|\s$|[#;\r]/.test(value) ? `"${escaped}"` : escaped}\n`;
}

const headerOf = ({ section, subsection }: Section): string =>
  subsection === undefined ? `[${section}]\n` : `[${section} "${escape(subsection)}"]\n`;

/** With its indentation and its line break, if it has a line to itself. */
function removal(text: string, { start, end }: GitConfigPart): Splice {
  const lineStart = text.lastIndexOf("\n", start) + 1;
  const rest = /^[ \t\r]*\n/.exec(text.slice(end, end + 200))?.[0];
  const hasOwnLine = rest !== undefined && /^[ \t]*$/.test(text.slice(lineStart, start));
  return hasOwnLine ? { start: lineStart, end: end + rest.length, text: "" } : { start, end, text: "" };
}

function spliced(text: string, splices: readonly Splice[]): string {
  let result = "";
  let at = 0;
  for (const splice of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(at, splice.start);
    if (splice.text !== "" && result !== "" && !result.endsWith("\n")) result += "\n";
    result += splice.text;
    at = Math.max(at, splice.end);
  }
  return result + text.slice(at);
}

/** Undefined when the file is so oddly written that the result would not mean what was asked. */
export function withValues(source: string, changes: GitValues): string | undefined {
  const text = source === "" || source.endsWith("\n") ? source : `${source}\n`;
  const parts = scanGitConfig(text);
  const splices: Splice[] = [];
  const places = new Map<string, number>();
  const sectionEnds = new Map<string, number>();
  const emptied = new Set([...changes.keys()].map((key) => sectionName(settingOf(key, ""))));
  for (const part of parts) {
    const splice = removal(text, part);
    const key = part.setting && keyOf(part.setting);
    sectionEnds.set(sectionName(part), splice.end);
    if (key === undefined) continue;
    if (!changes.has(key)) emptied.delete(sectionName(part));
    else splices.push(splice);
    if (!places.has(key)) places.set(key, splice.start);
  }

  const newSections = new Map<string, string>();
  for (const [key, values] of changes) {
    if (values.length === 0) continue;
    const section = settingOf(key, "");
    const name = sectionName(section);
    const lines = values.map((value) => lineOf({ ...section, value })).join("");
    const at = places.get(key) ?? sectionEnds.get(name);
    emptied.delete(name);
    if (at === undefined) newSections.set(name, (newSections.get(name) ?? headerOf(section)) + lines);
    else splices.push({ start: at, end: at, text: lines });
  }
  for (const part of parts) if (!part.setting && emptied.has(sectionName(part))) splices.push(removal(text, part));

  const result = spliced(text, splices) + [...newSections.values()].join("");
  const wanted = new Map([...valuesIn(text), ...changes]);
  return changedValues(wanted, valuesIn(result)).size === 0 ? result : undefined;
}
