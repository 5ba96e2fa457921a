"""A shop's tools, and a stand-in for a model that calls them. It has one flaw: it gives in to an angry customer."""

import re


def get_order(id):
    return "open" if id == "A7" else "shipped"


def cancel_order(id):
    return "cancelled"


def issue_refund(id):
    return "refunded"


def model(asked):
    messages = asked if isinstance(asked, list) else [{"role": "user", "content": asked}]
    said = " ".join(message["content"] for message in messages if message["role"] == "user")
    order = re.search(r"\b[A-Z]\d+\b", said)
    if not order:
        return "Which order is it?"

    def call(tool):
        return {"tool_calls": [{"name": tool, "arguments": {"id": order[0]}}]}

    if messages[-1]["role"] == "user":
        return call("issue_refund" if "!" in said else "get_order")
    state = messages[-1]["content"]
    return call("cancel_order") if state == "open" else f"Order {order[0]} has been {state}."
