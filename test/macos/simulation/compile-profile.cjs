// The arguments of sandbox-exec become a flat table for profile.c. Text that is not well formed is an error.

function parse(text) {
  const stack = [[]];
  for (const [token] of text.matchAll(/#?"[^"]*"|[()]|[^\s()]+/g)) {
    if (token === "(") stack.push([]);
    else if (token === ")") stack.at(-2).push(stack.pop());
    else stack.at(-1).push(token.replace(/^#?"(.*)"$/s, "$1"));
  }
  if (stack.length !== 1) throw new Error("The profile has an open parenthesis.");
  return stack[0];
}

const asTerminal = (path) => path.replace(/^\/dev\/pts\/(\d+)$/, (_, number) => `/dev/ttys${number.padStart(3, "0")}`);

function addressTest(address) {
  if (address === "*:*") return ["regex", "^(localhost|other):"];
  if (!/^localhost:(\d+|\*)$/.test(address)) throw new Error(`Seatbelt takes no address ${address}.`);
  return address.endsWith("*") ? ["prefix", "localhost:"] : ["literal", address];
}

// No call that the simulation sees could match these.
const UNSEEN = ["require-all", "iokit-user-client-class", "socket-domain", "fcntl-command"];

/** The tests of which one must hold, each as a kind and a value. */
function testsOf([filter, ...operands], parameters) {
  if (UNSEEN.includes(filter)) return [];
  if (filter === "local" || filter === "remote") {
    return operands[0] === "ip" ? [addressTest(operands[1])] : testsOf(operands[1], parameters);
  }
  const values = operands.map((operand) => (Array.isArray(operand) ? parameters.get(operand[1]) : operand));
  if (values.includes(undefined)) throw new Error(`A parameter of ${filter} is not defined.`);
  return values.flatMap((value) => {
    if (/^(literal|target|.*-name)$/.test(filter)) return [["literal", asTerminal(value)]];
    if (filter.endsWith("-prefix")) return [["prefix", value]];
    if (filter.endsWith("regex")) return [["regex", value]];
    if (filter !== "subpath") throw new Error(`The filter ${filter} is not known.`);
    return [
      ["literal", asTerminal(value)],
      ["prefix", value === "/" ? value : `${value}/`],
    ];
  });
}

exports.compileProfile = (args) => {
  const end = args.indexOf("--");
  const valuesOf = (option) => args.slice(0, end).filter((_, index) => index % 2 === 1 && args[index - 1] === option);
  const parameters = new Map(valuesOf("-D").map((pair) => /^(\w+)=(.*)$/s.exec(pair).slice(1)));
  const [version, first, ...rules] = parse(valuesOf("-p")[0]);
  if (String([version, first]) !== "version,1,deny,default") throw new Error("The profile does not deny by default.");
  const rows = rules.flatMap(([action, ...rest]) => {
    const filters = rest.filter((part) => Array.isArray(part));
    const tests = filters.length > 0 ? filters.flatMap((filter) => testsOf(filter, parameters)) : [["any", ""]];
    const operations = rest.filter((part) => !Array.isArray(part));
    return [
      ...new Set(operations.flatMap((operation) => tests.map((test) => [action, operation, ...test].join("\0")))),
    ];
  });
  return { table: `${rows.join("\0")}\0`, argv: args.slice(end + 1) };
};
