"""The workbench in the browser: a door to the library, with no formula of its own."""
