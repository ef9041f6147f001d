"""Has the model behind a llama.cpp server call `code_stats`, and checks the call and its result.

usage: call_tool.py MY_AGENT SERVER_URL
"""

import json
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

APIS = ("openai-completions", "anthropic-messages", "openai-responses")
SOURCE = "// A greeting.\nuse std::io;\n\nfn main() {}\n"


def wait_until_ready(url: str) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        try:
            direct.open(f"{url}/health").close()
            return
        except OSError:
            time.sleep(0.1)
    sys.exit("the server did not become ready within a minute")


def first_messages(agent: str, folder: Path, api: str) -> list[Any]:
    """The prompt, the first reply, its results, and the reply to those. The model may go on calling for ever."""
    command = [agent, "--agent-dir", ".", "--no-session", "--mode", "json", "--model", f"{api}/smol"]
    command += ["--tools", "code_stats", "--system-prompt", "You are a helpful assistant."]
    command += ["Call code_stats for the path main.rs."]
    messages: list[Any] = []
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as child:
        for line in child.stdout or ():
            event = json.loads(line)
            if event["type"] == "message_end":
                messages.append(event["message"])
            if sum(message["role"] == "assistant" for message in messages) == 2:
                child.terminate()
                child.communicate()
                break
    return messages


def check(api: str, messages: list[Any]) -> None:
    _, reply, result, *_, answer = messages
    call = next(block for block in reply["content"] if block["type"] == "toolCall")
    assert (call["name"], call["arguments"]) == ("code_stats", {"path": "main.rs"}), call
    assert result["toolCallId"] == call["id"] and not result["isError"], result
    assert (result["details"]["lines"], result["details"]["functions"]) == (4, 1), result
    assert answer["stopReason"] != "error", answer
    # The server counts the result among the tokens of the second request.
    first, second = (one["usage"]["input"] + one["usage"]["cacheRead"] for one in (reply, answer))
    assert 0 < first < second, (first, second)
    print(f"{api}: the model called code_stats and got its result")


def check_listing(agent: str, folder: Path) -> None:
    command = [agent, "--agent-dir", ".", "--list-models", "llama.cpp"]
    listing = subprocess.check_output(command, cwd=folder, text=True)
    assert listing.splitlines()[1].split()[:2] == ["llama.cpp/smol", "8192"], listing
    print("llama.cpp: the server listed its model and its context window")


def main(agent: str, url: str) -> None:
    wait_until_ready(url)
    models = [{"id": "smol", "contextWindow": 8192, "maxTokens": 96}]
    providers = {api: {"baseUrl": f"{url}/v1", "api": api, "models": models} for api in APIS}
    providers["llama.cpp"] = {"baseUrl": f"{url}/v1"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "models.json").write_text(json.dumps({"providers": providers}), encoding="utf-8")
        (folder / "main.rs").write_text(SOURCE, encoding="utf-8")
        check_listing(agent, folder)
        for api in APIS:
            check(api, first_messages(agent, folder, api))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
