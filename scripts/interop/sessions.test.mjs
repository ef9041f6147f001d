import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import test from "node:test";
import { promisify } from "node:util";
import { call, say, world } from "./world.mjs";

const binaries = { upstream: `${process.env.UPSTREAM}/.bin/pi`, ours: process.env.OURS };

// What a request says, without the system prompt, which is each program's own.
const history = ({ messages }) =>
  messages
    .filter(({ role }) => role !== "system" && role !== "developer")
    .map(({ content, tool_calls, tool_call_id }) =>
      [tool_calls?.[0].id, tool_call_id, Array.isArray(content) ? content[0].text : content].filter(Boolean).join(" "),
    );

for (const order of [["upstream", "ours", "upstream", "ours"], ["ours", "upstream", "ours", "upstream"]]) {
  test(`a session goes from ${order.join(" to ")} with its history whole`, async (t) => {
    const { cwd, env, script, requests } = await world(t);
    const expected = [];
    for (const [n, who] of order.entries()) {
      script.push(call(`id${n}`, "read", { path: "a.txt" }), say(`answer ${n} 🦀`));
      const running = promisify(execFile)(binaries[who], ["--model", "mock/m", "-c", "-p", `question ${n}`], { cwd, env });
      running.child.stdin.end();
      assert.deepEqual(await running, { stdout: `answer ${n} 🦀\n`, stderr: "" });

      expected.push(`question ${n}`, `id${n}`, `id${n} content of a`);
      assert.deepEqual(history(requests.at(-1)), expected);
      assert.ok(requests.at(-1).tools.some((tool) => tool.function.name === "read"));
      expected.push(`answer ${n} 🦀`);
    }
  });
}
