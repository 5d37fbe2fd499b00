import { basename, dirname, join, resolve } from "node:path";

/**
 * A disk made of a table, for the policy's pure functions. A path that ends in `/` is a folder, `{ link }` is a symlink,
 * and text is a file.
 */
export function memoryDisk(table, { mounts = [], locked = [] as string[] } = {}) {
  const entries = new Map([["/", { kind: "directory" }]]);
  for (const [name, value] of Object.entries(table)) {
    const path = resolve(name);
    for (let folder = dirname(path); !entries.has(folder); folder = dirname(folder))
      entries.set(folder, { kind: "directory" });
    if (name.endsWith("/")) entries.set(path, { kind: "directory", ...value });
    else if (typeof value === "string") entries.set(path, { kind: "file", text: value });
    else entries.set(path, { kind: value.link ? "symlink" : "file", ...value });
  }

  function follow(path, links = []) {
    let real = "/";
    for (const name of path.split("/")) {
      const next = join(real, name);
      const target = entries.get(next)?.link;
      if (target) links.push({ path: next, target });
      real = target ? follow(resolve(real, target), links).real : next;
    }
    return { real, links };
  }

  function entry(path) {
    const found = entries.get(path);
    return found ? { kind: found.kind, identity: found.sameAs ?? path } : { kind: "absent" };
  }

  const children = (folder) =>
    [...entries]
      .filter(([path]) => path !== "/" && dirname(path) === follow(folder).real)
      .map(([path, { kind }]) => ({ name: basename(path), kind }));
  const read = (path) => entries.get(follow(path).real)?.text;
  return {
    entry,
    children,
    read,
    readExactly: (path) => ({ bytes: Buffer.from(read(path)), isExecutable: false }),
    realPath: (path) => follow(path).real,
    linksOn: (path) => follow(path).links,
    list: (folder) => children(folder).map(({ name }) => name),
    isEmpty: (folder) => children(folder).length === 0,
    isPlaceholder: (path) => entries.get(path)?.isPlaceholder === true,
    readWhole: (path) => (read(path) === undefined ? undefined : Buffer.from(read(path))),
    version: (path) => entry(path).identity,
    lockedFolderAbove: (path) => locked.find((folder) => path.startsWith(`${folder}/`)),
    mounts: () => mounts,
  };
}
