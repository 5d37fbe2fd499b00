// Names the format of a binary file, with a command that reads it.
import { MIB } from "../../base/limits.ts";
import { shellQuote } from "../../base/text.ts";
import type { OpenFile } from "./guard.ts";
import { imageFormatOf } from "./image-format.ts";
import { readAt } from "./read-at.ts";

// An Office file is a zip archive, and the entry that tells so may be its last.
const MAX_INSPECTED_BYTES = 16 * MIB;

export interface Format {
  /** With its article. */
  name: string;
  hint: string;
}

type Reader = [name: string, way: (file: string) => string];

const listsTar = (file: string): string => `\`tar -tf ${file}\` lists it`;
const convertsHeif = (file: string): string =>
  process.platform === "darwin"
    ? `\`sips -s format jpeg ${file} --out photo.jpg\` converts it for get_image`
    : `\`heif-convert ${file} /tmp/photo.jpg\` converts it for get_image`;
const unzips = (entries: string) => (file: string) => `\`unzip -p ${file} ${entries}\` gives its content as XML`;
const unpacks = (program: string) => (file: string) => `\`${program} -dc ${file}\` unpacks it`;

/** By the extension that file-type gives. */
const READERS: Record<string, Reader> = {
  pdf: [
    "a PDF document",
    (file) =>
      `\`pdftotext -layout ${file} -\` gives its text, and \`pdftoppm -png ${file} /tmp/page\` its pages for get_image`,
  ],
  heic: ["a HEIC image", convertsHeif],
  docx: ["a Word document (docx)", unzips("word/document.xml")],
  xlsx: ["an Excel workbook (xlsx)", unzips("xl/sharedStrings.xml 'xl/worksheets/*.xml'")],
  pptx: ["a PowerPoint presentation (pptx)", unzips("'ppt/slides/*.xml'")],
  odt: ["an OpenDocument text (odt)", unzips("content.xml")],
  ods: ["an OpenDocument spreadsheet (ods)", unzips("content.xml")],
  zip: ["a zip archive", (file) => `\`unzip -l ${file}\` lists it, and \`unzip -p ${file} NAME\` gives one file`],
  jar: ["a Java archive (jar)", (file) => `\`unzip -l ${file}\` lists it`],
  sqlite: ["an SQLite database", (file) => `\`sqlite3 -readonly ${file} .schema\` shows its tables`],
  tar: ["a tar archive", listsTar],
  "tar.gz": ["a tar archive, compressed with gzip", listsTar],
  gz: ["compressed with gzip", unpacks("gzip")],
  bz2: ["compressed with bzip2", unpacks("bzip2")],
  xz: ["compressed with xz", unpacks("xz")],
  zst: ["compressed with zstd", unpacks("zstd")],
};

function describe([name, way]: Reader, path: string): Format {
  return { name, hint: `Through execute, ${way(shellQuote(path))}.` };
}

/** A PDF is the one common format that can pass for text. */
export function pdfFormat(start: Buffer, path: string): Format | undefined {
  return start.toString("latin1", 0, 5) === "%PDF-" && READERS.pdf ? describe(READERS.pdf, path) : undefined;
}

/** Only for a file that holds a NUL byte: many signatures are so short that plain text can begin with one. */
export async function binaryFormat({ fd, path, stats }: OpenFile): Promise<Format | undefined> {
  const bytes = readAt(fd, 0, Math.min(stats.size, MAX_INSPECTED_BYTES));
  const image = imageFormatOf(bytes);
  if (image) return { name: `an image (${image.toUpperCase()})`, hint: "get_image shows it." };
  const { fileTypeFromBuffer } = await import("file-type");
  // A damaged file has no name, and the caller still says that it is binary.
  const type = await fileTypeFromBuffer(bytes).catch(() => undefined);
  if (!type) return undefined;
  const inspects = (file: string): string => `\`file ${file}\` tells more`;
  return describe(READERS[type.ext] ?? [`a file of type ${type.ext} (${type.mime})`, inspects], path);
}
