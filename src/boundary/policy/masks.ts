// The rules for the files that `mask` names. A mask only takes away: it never shows what another rule hides.
import { basename } from "node:path";
import { KIB } from "../../base/limits.ts";
import type { Disk } from "../../os/disk-view.ts";
import { maskEnvFile } from "./redact/env.ts";
import { showsHost, writesHost, type PathRule, type RuleSet } from "./rules.ts";

const MAX_FILE_BYTES = 128 * KIB;
/** The files are read before every command, and the agent can make more of them. */
const MAX_TOTAL_BYTES = 256 * KIB;

const SAMPLE_WORD = /(^|[._-])(example|sample|template|tpl|dist|defaults|schema)([._-]|$)/i;

/** Such as `.env.example`, `example.env` and `.env.sample.local`. */
export const isSampleName = (name: string): boolean => SAMPLE_WORD.test(name);

export interface MaskTargets {
  /** The real paths of the entries with no wildcard. As with `deny`, an absent one cannot be made. */
  named: readonly string[];
  matched: readonly string[];
  hasMounts: boolean;
}

/** A file that cannot be shown masked is hidden. A folder is left as it is, since `.env` is often a virtualenv. */
export function maskRules({ named, matched, hasMounts }: MaskTargets, rules: RuleSet, disk: Disk): PathRule[] {
  let bytesLeft = MAX_TOTAL_BYTES;
  const hidden = (path: string): PathRule => ({ ...disk.entry(path), path, access: "deny", reason: "mask" });

  function ruleForFile(path: string): PathRule {
    const file = hasMounts ? disk.readExactly(path, Math.min(MAX_FILE_BYTES, bytesLeft)) : undefined;
    if (!file) return hidden(path);
    bytesLeft -= file.bytes.length;
    // A known secret file has lost some settings already, and they must not come back.
    const text = rules.at(path)?.redacted ?? file.bytes.toString();
    const redacted = maskEnvFile(text, isSampleName(basename(path)));
    if (redacted === undefined) return hidden(path);
    return { ...hidden(path), access: "read_only", redacted, isExecutable: file.isExecutable };
  }

  function ruleForAbsent(path: string): PathRule | undefined {
    const placeholder = rules.at(path)?.placeholder ?? (named.includes(path) ? { content: "" } : undefined);
    // Another rule keeps a read-only folder there.
    if (placeholder && placeholder.content === undefined) return undefined;
    return {
      path,
      kind: "absent",
      access: hasMounts ? "read_only" : "deny",
      reason: "mask",
      redacted: "",
      placeholder,
    };
  }

  function ruleFor(path: string): PathRule | undefined {
    if (!showsHost(rules.ruleFor(path))) return undefined;
    // The agent could unlock a folder of its own, and read what it holds.
    const locked = disk.lockedFolderAbove(path);
    if (locked !== undefined && writesHost(rules.ruleFor(locked))) return hidden(locked);
    const { kind } = disk.entry(path);
    if (kind === "file" && !disk.isPlaceholder(path)) return ruleForFile(path);
    return kind === "file" || kind === "absent" ? ruleForAbsent(path) : undefined;
  }

  return [...new Set([...named, ...matched])].flatMap((path) => ruleFor(path) ?? []);
}
