// The project as `paddock init` sees it. Its text may be anybody's, so only regular files of a bounded size are read.
import { relative, sep } from "node:path";
import { MIB } from "../../../base/limits.ts";
import { byteSize } from "../../../base/text.ts";
import { projectFiles } from "../../../explain/project-files.ts";
import { DiskSnapshot, readSmallFile } from "../../../os/disk.ts";

const MAX_FOLDERS = 20_000;
const MAX_TOTAL_BYTES = 256 * MIB;
const TEST_DATA = /(^|\/)(tests?|__tests__|spec|testdata|(__)?fixtures?(__)?|examples?)\//;

export interface ProjectEntry {
  path: string;
  /** From the top of the project, with forward slashes. */
  shown: string;
  name: string;
  /** Whether it lies among tests or examples, whose keys and services are not the project's own. */
  isTestData: boolean;
}

/** A value for the configuration, and the file that suggests it. */
export interface Finding<Value> {
  value: Value;
  source: string;
}

export class Survey {
  readonly disk = new DiskSnapshot();
  readonly top: string;
  readonly entries: ProjectEntry[];
  /** What could not be looked at. */
  readonly notes = new Set<string>();
  #bytesRead = 0;

  constructor(top: string) {
    this.top = top;
    const { paths, isComplete } = projectFiles([top], MAX_FOLDERS, this.disk);
    if (!isComplete) this.notes.add(`Only the first ${MAX_FOLDERS} folders were searched.`);
    this.entries = paths.map((path) => {
      const shown = relative(top, path).split(sep).join("/");
      return { path, shown, name: shown.slice(shown.lastIndexOf("/") + 1), isTestData: TEST_DATA.test(shown) };
    });
  }

  /** A file's text. One that cannot be read is noted, and counts as empty. */
  read({ path, shown }: ProjectEntry, maxBytes: number = MIB): string {
    const isFile = this.disk.stats(path)?.isFile();
    const bytes = isFile ? readSmallFile(path, Math.min(maxBytes, MAX_TOTAL_BYTES - this.#bytesRead)) : undefined;
    if (!bytes)
      this.notes.add(`${shown} was not read: it is no readable, regular file of at most ${byteSize(maxBytes)}.`);
    else if (bytes.includes(0)) this.notes.add(`${shown} was not understood: it is UTF-16 or binary, not UTF-8.`);
    this.#bytesRead += bytes?.length ?? 0;
    return new TextDecoder().decode(bytes);
  }
}
