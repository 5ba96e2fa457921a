from tests.models.fixtures import isolated, llama_server_with_tools, server  # noqa: F401
