"""A chat server that answers at once, in capitals. It prints its port, and ends with its standard input."""

import asyncio
import json
import re
import sys
from contextlib import suppress


def answer(request: dict) -> bytes:
    """One body that both SDKs can read."""
    text = request["messages"][0 if "tools" in request else -1]["content"].upper()
    usage = {"prompt_tokens": 20, "completion_tokens": 10, "input_tokens": 20, "output_tokens": 10}
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    if (step := len(request["messages"]) // 2) < len(request.get("tools", ())):  # it calls each in turn
        function = {"name": request["tools"][step]["function"]["name"], "arguments": json.dumps({"id": text})}
        calls = [{"id": f"call_{step}", "type": "function", "function": function}]
        choice |= {
            "message": {"role": "assistant", "content": None, "tool_calls": calls},
            "finish_reason": "tool_calls",
        }
    content = [{"type": "text", "text": text}]
    body = json.dumps({"choices": [choice], "content": content, "stop_reason": "end_turn", "usage": usage}).encode()
    return b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while head := await reader.readuntil(b"\r\n\r\n"):
            if head.startswith(b"GET "):  # a run asks which model is behind the name
                writer.write(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\n\r\n")
                continue
            length = int(re.search(rb"content-length: (\d+)", head, re.I)[1])
            writer.write(answer(json.loads(await reader.readexactly(length))))
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main())
