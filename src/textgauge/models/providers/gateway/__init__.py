"""Providers that are reached through pydantic-ai's model classes. None of its agent machinery is used."""
