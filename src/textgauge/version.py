"""The version, apart from the package's root so that every layer and the build can read it."""

__version__ = "0.1.0"
