from tests.models.fixtures import isolated, llama_server, server  # noqa: F401
