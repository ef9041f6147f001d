// Does with our binary what a user would with the suite's server: adds it, logs in when told to, and calls its tools.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const MAX_LOGINS = 2;
const home = mkdtempSync(join(tmpdir(), "pi-conformance-"));
process.on("exit", () => rmSync(home, { recursive: true }));
// The suite's authorisation servers agree at once, so following the redirect is all that a browser has to do.
const env = { PATH: process.env.PATH, HOME: home, BROWSER: "node --eval fetch(process.argv[1]) %s" };
const options = { cwd: home, env, encoding: "utf8" };

const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const client = context.client_secret ? ["--oauth-client-id", context.client_id, "--oauth-client-secret", context.client_secret] : [];
execFileSync(process.env.OURS, ["mcp", "add", "s", "--url", process.argv.at(-1), ...client], options);

// Returns all that the agent has said. Each question gets its default.
async function callTool(name) {
  const agent = spawn(process.env.OURS, ["--mode", "rpc", "--model", "offline", "--no-session"], options);
  const send = (message) => agent.stdin.write(`${JSON.stringify(message)}\n`);
  const input = name === "add_numbers" ? { a: 5, b: 3 } : {};
  send({ type: "prompt", message: `mcp__s__${name.replaceAll("-", "_")} ${JSON.stringify(input)}` });
  let said = "";
  for await (const line of createInterface({ input: agent.stdout })) {
    const { type, id, method, options } = JSON.parse(line);
    said += line;
    if (method === "select" || method === "input") send({ type: "extension_ui_response", id, value: options?.[0] ?? "" });
    if (type === "agent_settled") agent.stdin.end();
  }
  return said;
}

async function useServer() {
  let said = spawnSync(process.env.OURS, ["mcp", "list", "--json"], options).stdout;
  for (const name of JSON.parse(said).servers[0].tools) said += await callTool(name);
  return said;
}

for (let logins = 0; (await useServer()).includes("/mcp login") && logins < MAX_LOGINS; logins++) {
  execFileSync(process.env.OURS, ["mcp", "login", "s", "--timeout", "60"], options);
}
