"""A loopback server that answers from a script, and replies in each back end's protocol."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tests.support.directline import DirectLine, Pages


@dataclass
class Response:
    """`body` is JSON, or bytes as they are. `drip` is the seconds before each byte."""

    body: Any = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    drip: float = 0


class Received(NamedTuple):
    path: str
    headers: dict
    body: Any


class Exchange(NamedTuple):
    method: str
    received: Received
    response: Response


class MockServer(ThreadingHTTPServer):
    """Gives its replies in turn, and repeats the last. Use it in a `with` block.

    A reply is a `Response`, a JSON body, or a function from `Received` to either. Only the call that puts a
    question takes a reply and is listed in `requests`. The calls around it, for an A2A card or a Direct
    Line conversation, are answered from `routes`, by the end of their path; `log` lists every call.
    """

    request_queue_size = 256

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = list(replies)
        self.requests = []
        self.log = []
        self.line = DirectLine(self.url)
        self.routes = {("GET", "/agent-card.json"): agent_card(self.url), **self.line.routes}
        self.lock = threading.Lock()
        self.stopped = threading.Event()

    def answer(self, method, received):
        path = urlsplit(received.path).path
        routed = [reply for (how, end), reply in self.routes.items() if how == method and path.endswith(end)]
        if routed:
            reply = routed[0]
        else:
            with self.lock:
                self.requests.append(received)
                reply = self.replies[min(len(self.requests), len(self.replies)) - 1]
        reply = reply(received) if callable(reply) else reply
        reply = self.line.post(received, reply) if isinstance(reply, Pages) else reply
        reply = reply if isinstance(reply, Response) else Response(reply)
        self.log.append(Exchange(method, received, reply))
        return reply

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.stopped.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        received = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        reply = self.server.answer(self.command, received)
        content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(content), **reply.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if not reply.drip:
            self.wfile.write(content)
            return
        for byte in content:
            if self.server.stopped.wait(reply.drip):
                return
            self.wfile.write(bytes([byte]))

    do_GET = do_POST

    def log_message(self, *_):
        pass


def vote_json(position, confidence=0.8, reasoning="It fits the rules."):
    return json.dumps({"explanation": reasoning, "position": position, "confidence": confidence})


def http_reply(text):
    return Response(text.encode())


def openai_reply(text, *, finish="stop", refusal=None, prompt_tokens=100, **more):
    message = {"role": "assistant", "content": text, "refusal": refusal}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "some-model",
        "choices": [{"index": 0, "message": message, "finish_reason": finish, "logprobs": None}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": 20,
            "total_tokens": prompt_tokens + 20,
        },
        **more,
    }


def anthropic_reply(text, *, stop="end_turn", **usage):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "some-model",
        "content": [{"type": "text", "text": text}],
        "stop_reason": stop,
        "usage": {"input_tokens": 100, "output_tokens": 20, **usage},
    }


def responses_reply(text, *, refusal=None, incomplete=None, before=(), **more):
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": []}
    content = [{"type": "refusal", "refusal": refusal} if refusal else part]
    message = {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "status": "completed",
        "content": content,
    }
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "some-model",
        "status": "incomplete" if incomplete else "completed",
        "incomplete_details": incomplete and {"reason": incomplete},
        "output": [*before, message],
        "usage": {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": 20,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 120,
        },
        **dict.fromkeys(["error", "instructions", "metadata", "temperature", "top_p"]),
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        **more,
    }


def agent_card(url, binding="JSONRPC", version="1.0"):
    return {
        "name": "risk",
        "description": "Judges refunds.",
        "version": "1",
        "supportedInterfaces": [
            {"url": f"{url}/a2a", "protocolBinding": binding, "protocolVersion": version}
        ],
        "capabilities": {},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "vote", "name": "vote", "description": "Votes.", "tags": ["vote"]}],
    }


def a2a_reply(text, state="COMPLETED"):
    task = {"id": "t", "contextId": "c", "status": {"state": f"TASK_STATE_{state}"}}
    task["artifacts"] = [{"artifactId": "a", "parts": [{"text": text}]}]
    return {"jsonrpc": "2.0", "id": "1", "result": {"task": task}}


def prompt_in(received):
    """The last text that a request put before a model, in any back end's protocol."""
    body = received.body
    if "params" in body:
        return body["params"]["message"]["parts"][0]["text"]
    return body.get("input") or body.get("text") or body["messages"][-1]["content"]


def shown_item(received, tag="item"):
    """The item, or the debate, that a request put before the agent."""
    if "item" in received.body:
        return received.body[tag]
    return json.loads(prompt_in(received).partition(f"<{tag}>\n")[2].partition("\n")[0])
