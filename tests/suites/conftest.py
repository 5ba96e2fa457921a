from tests.models.fixtures import isolated, server  # noqa: F401
