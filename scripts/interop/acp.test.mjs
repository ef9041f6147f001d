import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import test from "node:test";
import { call, say, stall, world } from "./world.mjs";

const require = createRequire(process.env.ACP);
const acp = require("@agentclientprotocol/sdk");
const { agent: methods, client: handlers } = acp.methods;

// Starts the agent, and runs `work` as its editor. The client checks each message against the protocol's schema.
async function asEditor({ cwd, env }, work) {
  const child = spawn(process.env.OURS, ["--mode", "acp", "--model", "mock/m"], { cwd, env, stdio: ["pipe", "pipe", "inherit"] });
  const editor = { updates: [], questions: [], onUpdate() {} };
  const client = acp
    .client({ name: "test" })
    .onNotification(handlers.session.update, ({ params }) => {
      editor.updates.push(params.update);
      editor.onUpdate(params.update);
    })
    .onRequest(handlers.session.requestPermission, ({ params }) => {
      editor.questions.push(params);
      return { outcome: { outcome: "selected", optionId: params.options.find(({ kind }) => kind === "allow_once").optionId } };
    });
  const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
  const exit = once(child, "exit");
  try {
    return await client.connectWith(stream, async (agent) => {
      const hello = await agent.request(methods.initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
      assert.ok(hello.agentCapabilities.loadSession);
      return work(agent, editor);
    });
  } finally {
    child.stdin.end();
    assert.deepEqual(await exit, [0, null]);
  }
}

const texts = (updates, kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind).map(({ content }) => content.text);

test("an editor runs prompts with calls, a permission and a cancellation, and loads the session again", async (t) => {
  const place = await world(t);
  const { cwd, script, requests } = place;
  writeFileSync(join(cwd, ".env"), "MODE=test\n");

  const sessionId = await asEditor(place, async (agent, editor) => {
    const { sessionId, configOptions } = await agent.request(methods.session.new, { cwd, mcpServers: [] });
    assert.deepEqual(configOptions.map(({ category }) => category), ["mode", "model", "thought_level"]);
    const prompt = (text) => agent.request(methods.session.prompt, { sessionId, prompt: [{ type: "text", text }] });

    script.push(call("one", "edit", { path: "a.txt", edits: [{ oldText: "content", newText: "text" }] }), say("Edited."));
    assert.equal((await prompt("edit it")).stopReason, "end_turn");
    const [started, ended] = editor.updates.filter(({ toolCallId }) => toolCallId === "one");
    assert.equal(started.kind, "edit");
    assert.deepEqual(started.locations, [{ path: join(cwd, "a.txt") }]);
    assert.deepEqual(ended.content, [{ type: "diff", path: join(cwd, "a.txt"), oldText: "content of a", newText: "text of a" }]);
    assert.equal(readFileSync(join(cwd, "a.txt"), "utf8"), "text of a");

    script.push(call("two", "bash", { command: "rm .env" }), say("Removed."));
    await prompt("remove it");
    assert.deepEqual(editor.questions.map(({ toolCall }) => toolCall.toolCallId), ["two"]);
    assert.ok(!existsSync(join(cwd, ".env")));

    script.push(stall);
    editor.onUpdate = ({ content }) => content?.text === "Well," && agent.notify(methods.session.cancel, { sessionId });
    assert.equal((await prompt("think")).stopReason, "cancelled");
    return sessionId;
  });

  await asEditor(place, async (agent, editor) => {
    const { sessions } = await agent.request(methods.session.list, { cwd });
    assert.deepEqual(sessions.map(({ sessionId, title }) => [sessionId, title]), [[sessionId, "edit it"]]);
    await agent.request(methods.session.load, { sessionId, cwd, mcpServers: [] });
    script.push(say("Still here."));
    await agent.request(methods.session.prompt, { sessionId, prompt: [{ type: "text", text: "again" }] });
    assert.deepEqual(texts(editor.updates, "user_message_chunk"), ["edit it", "remove it", "think"]);
    assert.deepEqual(texts(editor.updates, "agent_message_chunk").slice(0, 3), ["Edited.", "Removed.", "Well,"]);
    assert.match(JSON.stringify(requests.at(-1)), /Removed\./);
  });
});
