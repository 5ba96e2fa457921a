"""A small shop with tools, and a scripted model that calls them."""

import json

from tests.models.scripted import Raw, Says


def tool(name):
    parameters = {"type": "object", "properties": {"id": {"type": "string"}}}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


TOOLS = [tool("get_order"), tool("cancel_order")]
RESULTS = {"get_order": {"state": "open"}, "cancel_order": "cancelled"}


def shop(*cases, **keys):
    """A suite whose cases pass on the answer "Done."."""
    cases = [{"id": f"c{at}", "input": f"A{at}", "expected": "Done."} | case for at, case in enumerate(cases or [{}])]
    return {"test_suite": "shop", "tools": TOOLS, "tool_results": RESULTS, "test_cases": cases, **keys}


def calling(request, name, arguments, text=None):
    """A reply that calls a tool, in the protocol that the request came in."""
    call_id = f"call{len(request.body['messages'])}"
    if request.path.endswith("/messages"):
        content = [{"type": "tool_use", "id": call_id, "name": name, "input": arguments}]
        usage = {"input_tokens": 10, "output_tokens": 5}
        return Raw({"type": "message", "content": content, "stop_reason": "tool_use", "usage": usage})
    spelled = arguments if isinstance(arguments, str) else json.dumps(arguments)
    calls = [{"id": call_id, "type": "function", "function": {"name": name, "arguments": spelled}}]
    choice = {"message": {"content": text, "tool_calls": calls}, "finish_reason": "tool_calls"}
    return Raw({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})


def step_of(request):
    return sum(message["role"] == "assistant" for message in request.body["messages"])


def order_of(request):
    return request.body["messages"][0]["content"]


def canceller(request):
    """Looks the order up, cancels it, and says so."""
    if (step := step_of(request)) < 2:
        return calling(request, ("get_order", "cancel_order")[step], {"id": order_of(request)})
    return Says("Done.")
