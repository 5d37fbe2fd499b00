import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { listTools } from "../src/fronts/mcp/tool-list.ts";
import { knownKeys } from "../src/boundary/policy/config/schema.ts";
import { GAP_NAMES } from "../src/boundary/policy/gaps.ts";
import { ERROR_CODES } from "../src/base/errors.ts";
import { eventSchema } from "../src/protocol/events.ts";
import { COMMANDS } from "../src/fronts/screen/input.ts";
import { read } from "./support/world.ts";

function typeOf({ type, items, properties, required = [], enum: choices }) {
  if (choices) return choices.join(", ");
  if (properties)
    return `{${Object.keys(properties)
      .map((name) => name + (required.includes(name) ? "" : "?"))
      .join(", ")}}`;
  return items ? `${typeOf(items)}[]` : type;
}

function sectionOf({ name, description, inputSchema: { properties, required }, annotations }) {
  const rows = Object.entries(properties)
    .filter(([key]) => key !== "session_id" && key !== "session")
    .map(
      ([key, schema]) =>
        `| \`${key}${required.includes(key) ? "" : "?"}\` | ${typeOf(schema)} | ${schema.description ?? ""} |\n`,
    );
  const table = rows.length > 0 ? `\n| argument | type | |\n|---|---|---|\n${rows.join("")}` : "";
  return `## ${name}\n\n${description}${annotations.readOnlyHint ? " It only reads." : ""}\n${table}`;
}

test("the tool reference is what the schemas say", async () => {
  const intro =
    "# Tool reference\n\nMade from the tools' schemas by `npm test -- -u`. `?` marks an optional argument. [Tools](tools.md) has the results and errors.\n";
  await expect(
    [intro, ...listTools(false, ["browser", "downloads", "kubernetes"]).map(sectionOf)].join("\n"),
  ).toMatchFileSnapshot("../docs/tool-reference.md");
});

const keysUnder = (path) => knownKeys(path).flatMap((key) => [key, ...keysUnder([...path, key])]);

test.each([
  ["tools", ERROR_CODES],
  ["configuration", keysUnder([])],
  ["platforms", GAP_NAMES],
  ["screen", [...eventSchema.options.map(({ shape }) => shape.type.value), ...COMMANDS.map(({ words }) => words)]],
])("docs/%s.md leaves out no name", (page, wanted) => {
  expect(wanted.filter((name) => !read(`docs/${page}.md`).includes(name))).toEqual([]);
});

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  const headings = Array.from(read(page).matchAll(/^#+ (.*)/gm), ([, text]) => text.toLowerCase());
  return headings.map((text) => text.replaceAll(/[^\w -]/g, "").replaceAll(" ", "-"));
}

test("every link leads to a file, and to a heading that it has", () => {
  const pagesIn = (folder) => readdirSync(folder).flatMap((name) => (name.endsWith(".md") ? join(folder, name) : []));
  const links = [".", "docs", "src/boundary"].flatMap(pagesIn).flatMap((page) =>
    Array.from(read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)/g), ([, file, anchor]) => ({
      page,
      file: file ? join(dirname(page), file) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(100);
  const isDead = ({ file, anchor }) => !existsSync(file) || (anchor !== "" && !anchorsOf(file).includes(anchor));
  expect(links.filter(isDead)).toEqual([]);
});
