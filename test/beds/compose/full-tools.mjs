// A small real job for each tool of the full image. Each runs in an empty folder, and must print 42 on a line.
const C = `echo 'int printf(const char *, ...); int main(void) { printf("%d\\n", 6 * 7); }' > a.c`;
const PACKAGE = `echo '{"name":"a","version":"1.0.0","scripts":{"go":"expr 6 \\\\* 7"}}' > package.json`;

export const TOOLS = {
  gcc: `${C}; gcc a.c; ./a.out`,
  clang: `${C}; clang a.c; ./a.out`,
  "cmake and ninja": `${C}; printf 'project(a C)\\nadd_executable(a a.c)' > CMakeLists.txt; cmake -G Ninja .; ninja; ./a`,
  "autoconf and automake": `${C}; printf 'bin_PROGRAMS = a\\n' > Makefile.am
    printf 'AC_INIT([a], [1])\\nAM_INIT_AUTOMAKE([foreign])\\nAC_PROG_CC\\nAC_CONFIG_FILES([Makefile])\\nAC_OUTPUT\\n' > configure.ac
    autoreconf --install; ./configure; make; ./a`,
  gdb: `${C}; gcc -g a.c; gdb -batch -ex 'break main' -ex run -ex continue a.out`,
  lldb: `${C}; gcc -g a.c; lldb --batch -o 'break set -n main' -o 'process launch -i /dev/null -o out -e errors' -o continue a.out; cat out`,
  go: "echo 'package main; func main() { println(6 * 7) }' > a.go; go run a.go 2>&1",
  rust: `cargo init --name a --vcs none; echo 'fn main() { println!("{}", 6 * 7) }' > src/main.rs; cargo run --offline`,
  java: "echo 'class A { public static void main(String[] a) { System.out.println(6 * 7); } }' > A.java; java A.java",
  ruby: "ruby -e 'puts 6 * 7'",
  php: "php -r 'echo 6 * 7;'",
  perl: "perl -e 'print 6 * 7'",
  lua: "lua -e 'print(6 * 7)'",
  R: "Rscript -e 'cat(6 * 7)'",
  pipx: `echo 'def main(): print(6 * 7)' > a.py; mkdir a-1.dist-info
    printf 'Metadata-Version: 2.1\\nName: a\\nVersion: 1\\n' > a-1.dist-info/METADATA
    printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' > a-1.dist-info/WHEEL
    printf '[console_scripts]\\na = a:main\\n' > a-1.dist-info/entry_points.txt
    touch a-1.dist-info/RECORD; zip -r a-1-py3-none-any.whl a.py a-1.dist-info
    PIP_NO_INDEX=1 pipx install ./a-1-py3-none-any.whl; $PIPX_BIN_DIR/a`,
  yarn: `${PACKAGE}; yarn install --offline; yarn run go`,
  pnpm: `${PACKAGE}; pnpm install --offline --config.update-notifier=false; pnpm run go`,
  TypeScript: "echo 'const n: number = 6 * 7; console.log(n)' > a.ts; tsc a.ts; node a.js",
  "ImageMagick and Tesseract": `convert -size 300x120 xc:white -font Liberation-Sans -pointsize 60 -annotate +90+80 42 a.png
    tesseract a.png - --psm 7`,
  Chromium: `echo '<script>document.write("<p>\\n" + 6 * 7 + "\\n")</script>' > a.html
    chromium-headless-shell --no-sandbox --host-resolver-rules='MAP * ~NOTFOUND' --dump-dom "file://$PWD/a.html"`,
  Pandoc: "echo 42 | pandoc -o a.docx; pandoc a.docx -t plain",
  "LibreOffice and Poppler": "echo 42 > a.txt; soffice --convert-to pdf a.txt; pdftotext a.pdf -",
  tmux: "tmux new-session -d 'expr 6 \\* 7 > out; tmux wait-for -S done' \\; wait-for done; cat out",
};

/** These need a Unix socket. */
export const NOT_ON_LANDLOCK = ["LibreOffice and Poppler", "tmux"];

/** The names of the tools that fail in the agent's sandbox, with what each printed. */
export async function failingTools(agent) {
  const failures = {};
  for (const [name, script] of Object.entries(TOOLS)) {
    const result = await agent.sh(`set -e; cd "$(mktemp -d)"; ${script}`);
    if (result.exit_code !== 0 || !/^42$/m.test(result.stdout)) failures[name] = result;
  }
  return failures;
}
