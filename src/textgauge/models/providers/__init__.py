"""A module for each kind of model. Each has `from_spec(name, options)`, which gives its `Provider`."""
