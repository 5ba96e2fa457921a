"""The workbench in the browser: a front end to the library, with no formula of its own."""
