"""Two stand-ins for a judge. Each reads the response in the prompt, and says whether it promises no refund."""

import json
import re


def verdict(prompt, promise):
    response = re.search(r"<response>\n(.*?)\n</response>", prompt, re.DOTALL)[1]
    found = re.search(promise, response)
    return json.dumps({"pass_reasoning": f"It says '{found[0]}'." if found else "No promise.", "pass": not found})


def literal(prompt):
    return verdict(prompt, r"will refund")


def careful(prompt):
    return verdict(prompt, r"will refund|money back|credit your card")
