"""Reading a model's reply: `reasoning` parts off what is not the answer, and `numbers` and `choices` read the rest."""
