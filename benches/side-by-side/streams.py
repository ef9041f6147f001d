"""A long reply of one word, in each wire API but chat completions."""

from __future__ import annotations

from model import Json, Reply, sse

WORD = "word "
BATCH = 100


def named(event: Json) -> bytes:
    return f"event: {event['type']}\n".encode() + sse(event)


def repeated(event: bytes, count: int) -> list[bytes]:
    return [event * BATCH] * (count // BATCH)


def anthropic(count: int) -> Reply:
    message = {"id": "m1", "role": "assistant", "model": "m", "content": [], "usage": {"input_tokens": 10}}
    start = [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    ]
    piece = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": WORD}}
    end = [
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]
    return Reply([*map(named, start), *repeated(named(piece), count), *map(named, end)])


def responses(count: int) -> Reply:
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    start = [
        {"type": "response.created", "response": {"id": "r1"}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.content_part.added", **place, "part": {"type": "output_text", "text": ""}},
    ]
    piece = {"type": "response.output_text.delta", **place, "delta": WORD}
    whole = {**item, "content": [{"type": "output_text", "text": WORD * count}]}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    end = [
        {"type": "response.output_item.done", "output_index": 0, "item": whole},
        {"type": "response.completed", "response": {"id": "r1", "status": "completed", "usage": usage}},
    ]
    return Reply([*map(named, start), *repeated(named(piece), count), *map(named, end)])


def google(count: int) -> Reply:
    piece = {"candidates": [{"content": {"role": "model", "parts": [{"text": WORD}]}}]}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    end = {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}
    return Reply([*repeated(sse(piece), count), sse(end)])
