"""`textgauge serve` as a process of its own, on loopback."""

import re
import subprocess
import sys
from pathlib import Path

import httpx

# Whatever is typed or uploaded must come back as these very characters, and do nothing.
MARKUP = '<img src=x onerror="window.injected=1"><b>\'"&amp;</b></textarea><script>window.injected=1</script>'
LINKS = {}  # by a server's address, the link with which a browser signs in


class Server:
    def __init__(self, folder, *arguments):
        self.folder, self.arguments = Path(folder), [str(argument) for argument in arguments]
        self.port = 0
        self.start()

    def start(self):
        """After `kill`, it comes back on the same port."""
        command = [sys.executable, "-m", "textgauge", "serve", "--host", "127.0.0.1", "--port", str(self.port)]
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                [*command, *self.arguments], cwd=self.folder, stdout=subprocess.PIPE, stderr=log, text=True
            )
        found = re.search(r"(http://127\.0\.0\.1:(\d+))\S*", self.process.stdout.readline())
        assert found, self.log
        self.link, self.url, self.port = found[0], found[1], int(found[2])
        self.token = self.link.partition("token=")[2]
        # A test of a server that wants its token everywhere signs in by itself.
        signed_in = {"--token", "--allow-host"}.isdisjoint(self.arguments)
        self.headers = {"Authorization": f"Bearer {self.token}"} if signed_in else {}
        self.http = httpx.Client(base_url=self.url, headers=self.headers, trust_env=False, timeout=120)
        LINKS[self.url] = self.link if signed_in else None

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def kill(self):
        self.http.close()
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
