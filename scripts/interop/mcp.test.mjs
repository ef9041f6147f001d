import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { promisify } from "node:util";
import { call, say, world } from "./world.mjs";

for (const protocol of ["auto", "2026-07-28"]) {
  test(`upstream calls code_stats in my-agent, with the protocol ${protocol}`, async (t) => {
    const { cwd, env, script, requests } = await world(t);
    const server = { command: process.env.MY_AGENT, args: ["--mode", "mcp"], exposure: "direct", protocol };
    writeFileSync(join(env.PI_CODING_AGENT_DIR, "mcp.json"), JSON.stringify({ mcpServers: { mine: server } }));
    writeFileSync(join(cwd, "main.rs"), "// One.\nfn main() {}\n");
    script.push(call("id", "mcp__mine__code_stats", { path: "main.rs" }), say("done"));

    const running = promisify(execFile)(`${process.env.UPSTREAM}/.bin/pi`, ["--model", "mock/m", "-p", "go"], { cwd, env });
    running.child.stdin.end();
    assert.deepEqual(await running, { stdout: "done\n", stderr: "" });
    assert.match(requests.at(-1).messages.at(-1).content, /"lines": ?2,.*"functions": ?1/s);
    assert.ok(!requests[0].tools.some((tool) => tool.function.name === "mcp__mine__bash"));
  });
}
