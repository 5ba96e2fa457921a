"""The one way in: files as text, as documents and as tables, and the roles of their columns."""
