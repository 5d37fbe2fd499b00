// A settings file without its secrets. These readers run before every command, so they are small and take only the
// syntax that such files really use. A file that they do not understand is hidden whole.
import { Filter, type IsHarmless } from "./filter.ts";
import { redactGitConfig } from "./git.ts";
import * as harmless from "./harmless.ts";
import { redactNpmrc, redactPipConf, redactProperties } from "./ini.ts";
import { redactShell } from "./shell.ts";
import { redactToml } from "./toml.ts";
import { redactXml } from "./xml.ts";
import { redactYaml } from "./yaml.ts";

export interface Redaction {
  /** The very text that was given, where there is nothing to withhold. */
  text: string;
  /** Other files of the same format that this one brings in, as it names them. */
  includes: string[];
  /** Files that hold nothing but a secret, as it names them. */
  secretSources: string[];
}

function filtered(read: (text: string, filter: Filter) => string, isHarmless: IsHarmless) {
  return (text: string): Redaction => {
    const filter = new Filter(isHarmless);
    const kept = read(text, filter);
    return { text: filter.hasWithheld ? kept : text, includes: [], secretSources: [] };
  };
}

function gitConfig(isHarmless: IsHarmless) {
  return (text: string): Redaction => {
    const filter = new Filter(isHarmless);
    const { text: kept, includes } = redactGitConfig(text, filter);
    return { text: filter.hasWithheld ? kept : text, includes, secretSources: [] };
  };
}

function startUpFile(script: string): Redaction {
  const { text, sourced, secretSources } = redactShell(script);
  const inHome = (path: string): string => `~/${path}`;
  return { text, includes: sourced.map(inHome), secretSources: secretSources.map(inHome) };
}

const FORMATS = {
  git: gitConfig(harmless.git),
  "git-repository": gitConfig(harmless.gitRepository),
  npm: filtered(redactNpmrc, harmless.npm),
  pip: filtered(redactPipConf, harmless.pip),
  yarn: filtered(redactYaml, harmless.yarn),
  conda: filtered(redactYaml, harmless.conda),
  bundler: filtered(redactYaml, harmless.bundler),
  bun: filtered(redactToml, harmless.bun),
  uv: filtered(redactToml, harmless.uv),
  cargo: filtered(redactToml, harmless.cargo),
  gradle: filtered(redactProperties, harmless.gradle),
  maven: filtered(redactXml, harmless.maven),
  shell: startUpFile,
};

export type Format = keyof typeof FORMATS;

/** Undefined when the text is not understood. */
export function redact(format: Format, text: string): Redaction | undefined {
  // Bytes that are not UTF-8 have become the replacement character, and UTF-16 is full of NULs.
  if (/[\0\uFFFD]/.test(text)) return undefined;
  const withoutMark = text.replace(/^\uFEFF/, "");
  try {
    const redaction = FORMATS[format](withoutMark);
    return redaction.text === withoutMark ? { ...redaction, text } : redaction;
  } catch (error) {
    // A RangeError comes from nesting that is too deep for the stack.
    if (error instanceof SyntaxError || error instanceof RangeError) return undefined;
    throw error;
  }
}
