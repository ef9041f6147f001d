import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { busy, call, say, stall, world } from "./world.mjs";

const upstream = `${process.env.UPSTREAM}/@earendil-works/pi-coding-agent/dist`;
const { RpcClient } = await import(pathToFileURL(`${upstream}/modes/rpc/rpc-client.js`));

test("upstream's client drives every command that it has", async (t) => {
  const { cwd, env, script, requests } = await world(t);
  const client = new RpcClient({ cliPath: `${import.meta.dirname}/launcher.mjs`, cwd, env, provider: "mock", model: "m" });
  const [sent, send] = [new Set(), client.send.bind(client)];
  client.send = async (command) => {
    sent.add(command.type);
    const response = await send(command);
    assert.ok(response.success, response.error);
    return response;
  };
  const next = (type) => new Promise((resolve) => client.onEvent((event) => event.type === type && resolve(event)));
  await client.start();
  try {
    await choices(client);
    await runs(client, script, requests, next);
    await sessions(client, script);
  } finally {
    await client.stop();
  }

  const known = readFileSync(`${upstream}/modes/rpc/rpc-client.js`, "utf8").matchAll(/this\.send\(\{\s*type: "(\w+)"/g);
  assert.deepEqual(sent, new Set([...known].map(([, type]) => type)));
  assert.equal(sent.size, 33);
});

async function choices(client) {
  assert.ok((await client.getAvailableModels()).some(({ provider, id }) => provider === "mock" && id === "n"));
  assert.equal((await client.cycleModel()).model.id, "n");
  assert.equal((await client.setModel("mock", "m")).id, "m");
  assert.deepEqual(await client.getAvailableThinkingLevels(), ["off", "minimal", "low", "medium", "high"]);
  await client.setThinkingLevel("minimal");
  assert.deepEqual(await client.cycleThinkingLevel(), { level: "low" });
  await client.setSteeringMode("all");
  await client.setFollowUpMode("all");
  await client.setAutoCompaction(false);
  await client.setAutoRetry(true);
  await client.setSessionName("Plans");
  const state = { thinkingLevel: "low", steeringMode: "all", followUpMode: "all", autoCompactionEnabled: false, sessionName: "Plans" };
  assert.partialDeepStrictEqual(await client.getState(), state);
  assert.equal((await client.getCommands()).find(({ name }) => name === "review").source, "prompt");
}

async function runs(client, script, requests, next) {
  script.push(call("id1", "read", { path: "a.txt" }), say("first"));
  const events = await client.promptAndWait("one");
  assert.equal(events.find(({ type }) => type === "tool_execution_end").result.content[0].text, "content of a");
  assert.equal(requests[0].reasoning_effort, "low");
  assert.equal(await client.getLastAssistantText(), "first");
  assert.deepEqual((await client.getMessages()).map(({ role }) => role), ["user", "assistant", "toolResult", "assistant"]);
  assert.partialDeepStrictEqual(await client.getSessionStats(), { userMessages: 1, toolCalls: 1, tokens: { total: 20 } });

  script.push(stall);
  const [, disposition] = await Promise.all([next("message_update"), client.prompt("two")]);
  assert.deepEqual([disposition, await client.steer("left"), await client.followUp("later")], ["started", "queued", "queued"]);
  assert.deepEqual(await client.clearQueue(), { steering: ["left"], followUp: ["later"] });
  await client.abort();
  assert.equal((await client.getMessages()).at(-1).stopReason, "aborted");

  script.push(busy);
  await Promise.all([next("auto_retry_start"), client.prompt("three")]);
  const [ended] = await Promise.all([next("auto_retry_end"), client.waitForIdle(), client.abortRetry()]);
  assert.equal(ended.success, false);

  assert.partialDeepStrictEqual(await client.bash("echo hi; exit 2"), { output: "hi\n", exitCode: 2, cancelled: false });
  const [long] = await Promise.all([client.bash("echo go; sleep 600"), next("bash_execution_update").then(() => client.abortBash())]);
  assert.equal(long.cancelled, true);
}

async function sessions(client, script) {
  const { entries, leafId } = await client.getEntries();
  assert.equal(entries.at(-1).id, leafId);
  assert.deepEqual((await client.getEntries(entries.at(-2).id)).entries, entries.slice(-1));
  assert.deepEqual((await client.getTree()).tree[0].children[0].entry, entries[1]);
  assert.match(readFileSync((await client.exportHtml("page.html")).path, "utf8"), /content of a/);

  const { sessionFile, messageCount } = await client.getState();
  const count = async () => (await client.getState()).messageCount;
  assert.deepEqual([await client.clone(), await count()], [{ cancelled: false }, messageCount]);
  const prompts = await client.getForkMessages();
  assert.deepEqual([await client.fork(prompts[1].entryId), await count()], [{ text: "two", cancelled: false }, 4]);
  assert.deepEqual([await client.newSession(), await count()], [{ cancelled: false }, 0]);
  assert.deepEqual([await client.switchSession(sessionFile), await count()], [{ cancelled: false }, messageCount]);

  script.push(say("Notes."));
  assert.equal((await client.compact("names")).summary, "Notes.");
  assert.equal((await client.getMessages())[0].role, "compactionSummary");
}
