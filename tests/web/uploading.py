"""The Data sets API, as its tests call it."""

from dataclasses import dataclass
from typing import Any


def checked(response, status):
    assert response.status_code == status, response.text
    return response


@dataclass
class Desk:
    """Files are given as {name: content}, or as a list of such pairs."""

    http: Any

    def upload(self, files, status=200):
        pairs = files.items() if isinstance(files, dict) else files
        parts = [("files", (name, data if isinstance(data, bytes) else data.encode())) for name, data in pairs]
        return checked(self.http.post("/api/datasets/files", files=parts), status).json()

    def _ask(self, route, outputs, references, status, asked):
        sides = {"outputs": outputs, "references": references}
        ids = {side: [file["id"] for file in self.upload(files)["files"]] for side, files in sides.items() if files}
        return checked(self.http.post(f"/api/datasets/{route}", json=ids | asked), status).json()

    def inspect(self, outputs, references=None, status=200, **asked):
        return self._ask("inspect", outputs, references, status, asked)

    def score(self, outputs, references=None, status=200, **asked):
        return self._ask("results", outputs, references, status, asked)

    def get(self, answer, path="", status=200, **query):
        return checked(self.http.get(f"/api/datasets/results/{answer['id']}{path}", params=query), status)
