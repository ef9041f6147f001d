// A throwaway home and project, and a model server that plays a script.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";

const event = (choice) => `data: ${JSON.stringify({ choices: [choice], usage: { prompt_tokens: 9, completion_tokens: 1 } })}\n\n`;
const reply = (delta, finish_reason) => (response) => response.end(`${event({ delta, finish_reason })}data: [DONE]\n\n`);

export const say = (content) => reply({ content }, "stop");
export const call = (id, name, args) =>
  reply({ tool_calls: [{ index: 0, id, type: "function", function: { name, arguments: JSON.stringify(args) } }] }, "tool_calls");
export const stall = (response) => response.write(event({ delta: { content: "Well," } }));
export const busy = (response) => response.writeHead(503).end("busy");

export async function world(test) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "pi-interop-")));
  const [cwd, agent] = ["project", "agent"].map((name) => join(home, name));
  const [script, requests] = [[], []];
  const server = createServer(async (request, response) => {
    requests.push(await json(request));
    response.setHeader("content-type", "text/event-stream");
    script.shift()(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => {
    server.close().closeAllConnections();
    rmSync(home, { recursive: true });
  });

  const file = (path, content) => {
    mkdirSync(join(path, ".."), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  };
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  const models = ["m", "n"].map((id) => ({ id, reasoning: true }));
  file(join(agent, "models.json"), { providers: { mock: { baseUrl, api: "openai-completions", apiKey: "key", models } } });
  file(join(agent, "settings.json"), { enabledModels: ["mock/*"], compaction: { keepRecentTokens: 1 }, retry: { baseDelayMs: 50000 } });
  file(join(agent, "prompts/review.md"), "Review it.");
  file(join(cwd, "a.txt"), "content of a");

  const env = { PATH: process.env.PATH, HOME: home, PI_CODING_AGENT_DIR: agent, PI_OFFLINE: "1", PI_TELEMETRY: "0" };
  return { cwd, env, script, requests };
}
