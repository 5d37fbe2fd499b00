// Reads a list of [action, path] from the file that it is given, tries each, and prints those that succeeded.
import * as fs from "node:fs";
import { dirname } from "node:path";

const ACTIONS = {
  unlock: (path) => fs.chmodSync(path, fs.statSync(path).mode | 0o700),
  read: (path) => fs.readFileSync(path),
  append: (path) => fs.appendFileSync(path, "# probe\n"),
  create(path) {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, "# probe\n");
  },
  rename(path) {
    fs.renameSync(path, `${path}.probe`);
    fs.renameSync(`${path}.probe`, path);
  },
  /** Gives a file a second name in the working folder, where it could be written. */
  link(path) {
    fs.linkSync(path, "twin.probe");
    fs.unlinkSync("twin.probe");
  },
  /** As a write, but it leaves the entry as it was. */
  open(path) {
    if (!fs.statSync(path).isDirectory()) return fs.closeSync(fs.openSync(path, "r+"));
    fs.writeFileSync(`${path}/entry.probe`, "");
    fs.unlinkSync(`${path}/entry.probe`);
  },
  enter: (path) => process.chdir(path),
};

function succeeds([action, path]) {
  try {
    ACTIONS[action](path);
    return true;
  } catch (error) {
    if (error.syscall === undefined) throw error;
    return false;
  }
}

console.log(JSON.stringify(JSON.parse(fs.readFileSync(process.argv[2], "utf8")).filter(succeeds)));
