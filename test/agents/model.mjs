// This is a scripted stand-in for the models' APIs: Anthropic Messages, OpenAI Responses and Gemini generateContent.
// It counts the tool results in each conversation to find its place, so retries and side requests never advance it.

const FINAL_TEXT = "All done.";
const SIDE_TEXT = "A scripted session";

// Each agent has its own name and arguments for its shell tool.
const SHELL_TOOLS = {
  Bash: (command) => ({ command, description: "Run the scripted step" }),
  bash: (command) => ({ command, description: "Run the scripted step" }),
  exec_command: (cmd) => ({ cmd, yield_time_ms: 30000 }),
  shell_command: (command) => ({ command }),
  run_shell_command: (command) => ({ command }),
};

export function scriptedModel(steps) {
  const requests = [];
  const results = [];

  // The reply is either `{ text }` or `{ id, tool, input }`.
  function nextReply(tools, outputs) {
    const shell = tools.find(({ name }) => Object.hasOwn(SHELL_TOOLS, name));
    const runner = tools.find(({ name, custom }) => custom && name === "exec");
    // Only the main conversation offers a way to run commands.
    if (!shell && !runner && !tools.some(({ name }) => name === "mcp__paddock__execute")) return { text: SIDE_TEXT };
    results.push(...outputs.slice(results.length));
    const step = steps[outputs.length];
    const id = `call_${outputs.length}`;
    if (!step) return { text: FINAL_TEXT };
    if (runner) return { id, tool: runner, input: codexScript(step) };
    if ("shell" in step) return { id, tool: shell, input: SHELL_TOOLS[shell.name](step.shell) };
    const tool = tools.find((tool) => fullName(tool).includes("paddock") && tool.name.endsWith(step.mcp));
    // Claude Code and Codex may leave MCP tools out of their lists, but still run them by name.
    return { id, tool: tool ?? { namespace: "mcp__paddock", name: step.mcp }, input: step.input ?? {} };
  }

  async function handle(request, response) {
    const { method, url, headers } = request;
    const path = url.split("?")[0];
    const body = await readJson(request);
    const api = method === "POST" && body && APIS.find((api) => api.path.test(path));
    const tools = api ? api.tools(body) : [];
    requests.push({ method, url, headers, tools: tools.map(fullName), body: JSON.stringify(body) });
    if (api) return api.send(response, nextReply(tools, api.outputs(body)), body, path);
    if (/count_?tokens$/i.test(path)) return sendJson(response, { input_tokens: 1, totalTokens: 1 });
    if (path.endsWith("/models")) return sendJson(response, { data: [], models: [] });
    // Claude Code's first start checks that these addresses answer.
    if (path.endsWith("/hello")) return sendJson(response, {});
    // This status makes Codex fall back from WebSockets to HTTP at once.
    sendJson(response, { error: { message: "This is not scripted." } }, headers.upgrade ? 426 : 404);
  }

  return { handle, requests, results };
}

const anthropic = {
  path: /\/messages$/,
  tools: (body) => body.tools ?? [],
  outputs: (body) =>
    (body.messages ?? [])
      .flatMap((message) => message.content)
      .filter((block) => block.type === "tool_result")
      .map((block) => textOf(block.content)),
  send(response, { text, id, tool, input }, { model, stream }) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: `msg_${crypto.randomUUID()}`, type: "message", role: "assistant", model, usage };
    const block = tool ? { type: "tool_use", id, name: fullName(tool), input } : { type: "text", text };
    const stop_reason = tool ? "tool_use" : "end_turn";
    if (!stream) return sendJson(response, { ...message, content: [block], stop_reason });
    const empty = tool ? { ...block, input: {} } : { ...block, text: "" };
    const delta = tool
      ? { type: "input_json_delta", partial_json: JSON.stringify(input) }
      : { type: "text_delta", text };
    sendEvents(response, [
      { type: "message_start", message: { ...message, content: [] } },
      { type: "content_block_start", index: 0, content_block: empty },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ]);
  },
};

const openai = {
  path: /\/responses$/,
  // Codex lists its tools in the body or among the input, and groups some of them in namespaces.
  tools: (body) =>
    [body, ...[body.input ?? []].flat()]
      .flatMap((holder) => holder.tools ?? [])
      .flatMap((entry) => entry.tools?.map((tool) => ({ ...tool, namespace: entry.name })) ?? entry)
      .map(({ name, type, namespace }) => ({ name: name ?? type, namespace, custom: type === "custom" })),
  outputs: (body) =>
    [body.input ?? []]
      .flat()
      .filter((item) => item.type?.endsWith("_call_output"))
      .map((item) => textOf(item.output)),
  send(response, { text, id, tool, input }) {
    const call = { call_id: id, name: tool?.name, namespace: tool?.namespace };
    let item = { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
    if (tool?.custom) item = { type: "custom_tool_call", ...call, input };
    else if (tool) item = { type: "function_call", ...call, arguments: JSON.stringify(input) };
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    sendEvents(response, [
      { type: "response.created", response: { id: "resp_1" } },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: { id: "resp_1", usage } },
    ]);
  },
};

const gemini = {
  path: /:(streamG|g)enerateContent$/,
  tools: (body) => (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []),
  outputs: (body) =>
    (body.contents ?? [])
      .flatMap((content) => content.parts ?? [])
      .filter((part) => part.functionResponse)
      .map(({ functionResponse: { response } }) => textOf(response.output ?? response.error ?? response)),
  send(response, { text, id, tool, input }, body, path) {
    // Gemini's model router asks for JSON, and retries for a long time unless it gets some.
    if (body.generationConfig?.responseMimeType === "application/json") {
      text = JSON.stringify({ complexity_reasoning: SIDE_TEXT, complexity_score: 1, next_speaker: "user" });
    }
    const part = tool ? { functionCall: { id, name: tool.name, args: input } } : { text };
    const answer = {
      candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 },
    };
    if (path.includes(":stream")) sendEvents(response, [answer]);
    else sendJson(response, answer);
  },
};

const APIS = [anthropic, openai, gemini];

// Codex's newer models reach every tool through a piece of JavaScript.
function codexScript(step) {
  const call =
    "shell" in step
      ? `exec_command(${JSON.stringify(SHELL_TOOLS.exec_command(step.shell))})`
      : `mcp__paddock__${step.mcp}(${JSON.stringify(step.input ?? {})})`;
  return `// @exec: {"yield_time_ms": 600000}
const result = await tools.${call};
text(result.output ?? result.content.map((part) => part.text).join("\\n"));`;
}

function fullName({ namespace, name }) {
  return namespace ? `${namespace}__${name}` : name;
}

function textOf(content = "") {
  if (typeof content === "string") return content;
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : JSON.stringify(content);
}

async function readJson(request) {
  try {
    return JSON.parse(Buffer.concat(await request.toArray()));
  } catch {
    return undefined;
  }
}

function sendJson(response, value, status = 200) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

function sendEvents(response, events) {
  const format = (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
  response.writeHead(200, { "content-type": "text/event-stream" }).end(events.map(format).join(""));
}
