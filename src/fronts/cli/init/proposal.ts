// The text of the configuration. What comes from the project is written only as a quoted value or a one-line comment.
import { clip, visible, visibleJson } from "../../../base/text.ts";
import type { GrantKind } from "../../../protocol/grants.ts";
import type { Finding } from "./survey.ts";

const MAX_GRANTS_OF_A_KIND = 20;
const MAX_DENIES = 200;

export interface Findings {
  isRepository: boolean;
  hosts: Finding<string>[];
  ports: Finding<number>[];
  secrets: string[];
}

/** Whether a request for this grant would carry a warning. */
export type IsRisky = (kind: GrantKind, name: string) => boolean;

const indent = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

/** A key with nothing below it would reset the person's own setting, so then it is a comment too. */
function block(key: string, lines: readonly string[]): string[] {
  if (lines.length === 0) return [];
  const isEmpty = lines.every((line) => line.trimStart().startsWith("#"));
  return [`${isEmpty ? "# " : ""}${key}:`, ...indent(lines)];
}

function atMost(limit: number, lines: readonly string[]): string[] {
  return lines.length <= limit
    ? [...lines]
    : [...lines.slice(0, limit), `# ${lines.length - limit} more are left out.`];
}

/** The project's text must not be enough to open a way out of the sandbox, so a risky grant is only a comment. */
function grantItems(kind: GrantKind, findings: readonly Finding<string | number>[], isRisky: IsRisky): string[] {
  const sources = new Map<string | number, string>();
  for (const { value, source } of findings) if (!sources.has(value)) sources.set(value, source);
  const items = [...sources].map(([value, source], index) => {
    const item = `- ${visibleJson(value)} # ${visible(clip(source, 60))}`;
    const isOff = index < MAX_GRANTS_OF_A_KIND && isRisky(kind, String(value));
    return isOff ? `# ${item}; off, since it may reach outside the sandbox` : item;
  });
  return atMost(MAX_GRANTS_OF_A_KIND, items);
}

function explained(comment: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : [`# ${comment}`, ...lines];
}

export function proposalText({ isRepository, hosts, ports, secrets }: Findings, isRisky: IsRisky): string {
  const grants = [
    ...explained(
      "Commits and branches. Git's hooks and settings stay protected.",
      isRepository ? ["write: [.git]"] : [],
    ),
    ...explained("Where packages come from.", block("hosts", grantItems("host", hosts, isRisky))),
    ...explained("Services on this machine's loopback.", block("host_ports", grantItems("host_port", ports, isRisky))),
  ];
  const denies = atMost(
    MAX_DENIES,
    secrets.map((entry) => `- ${visibleJson(entry)}`),
  );
  const deny = explained(
    "Secret files. Neither the agent nor the programs that it runs can read them.",
    block("deny", denies),
  );
  const lines = [
    "# Paddock's policy for this project. Commit it: each person is asked to trust it once.",
    "version: 1",
    ...block("session", block("grants", grants)),
    ...block("sandbox", block("filesystem", deny)),
  ];
  return `${lines.join("\n")}\n`;
}
