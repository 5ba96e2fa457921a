"""How each chat API spells a request, an answer and a stream, whatever the address."""
