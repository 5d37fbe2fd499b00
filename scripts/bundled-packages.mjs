// Which libraries are copied into dist/, and the check that a user's `npm audit` knows of each.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/**
 * What a command, a session or its workers need in order to start, with what those packages import. Every other
 * dependency loads from node_modules, where a user can patch it. package.json pins these, so that the version that is
 * audited is the one in the bundle.
 */
export const NEEDED_AT_START = [
  "@modelcontextprotocol/core",
  "@modelcontextprotocol/server",
  "@opentelemetry/api",
  "ansi-regex",
  "commander",
  "diff",
  "fastest-levenshtein",
  "get-east-asian-width",
  "ignore",
  "ipaddr.js",
  "string-width",
  "strip-ansi",
  "yaml",
  "zod",
];

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

/** The manifest and the folder of each package that has code in these chunks. */
export function packagesIn(chunks) {
  const modules = chunks.flatMap((chunk) => chunk.moduleIds ?? []);
  const folders = modules.flatMap((id) => PACKAGE_FOLDER.exec(id.replaceAll("\\", "/"))?.[0] ?? []);
  return [...new Set(folders)]
    .toSorted((a, b) => a.localeCompare(b))
    .map((folder) => ({ ...JSON.parse(readFileSync(join(folder, "package.json"), "utf8")), folder }));
}

/** Throws unless each package is one of `dependencies`. */
export function checkListed(packages, dependencies) {
  const missing = packages.map(({ name }) => name).filter((name) => !Object.hasOwn(dependencies, name));
  if (missing.length > 0)
    throw new Error(
      `These packages are bundled, so "dependencies" in package.json must list them: ${missing.join(", ")}`,
    );
}

/** The packages' versions and licences. */
export function noticesOf(packages) {
  return packages
    .map(({ name, version, license, folder }) => {
      const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
      return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), "utf8") : ""}`;
    })
    .join("\n\n");
}
