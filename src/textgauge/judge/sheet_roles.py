"""The roles of a sheet's columns, and the words for the sides of a pair."""

# role -> its usual names, the likeliest first
ROLES = {
    "id": "id item pair_id item_id example_id question_id",
    "question": "question input instruction prompt source",
    "reference": "reference references expected gold target",
    "context": "context contexts passage passages",
    "response": "response output prediction candidate completion answer",
    "response_a": "response_a output_a answer_a response_1 output_1 answer_1 a",
    "response_b": "response_b output_b answer_b response_2 output_2 answer_2 b",
    "system_a": "system_a model_a author_a generator_1 left system",
    "system_b": "system_b model_b author_b generator_2 right baseline",
    "length_a": "length_a len_a len_1 len_left len_system",
    "length_b": "length_b len_b len_2 len_right len_baseline",
    "p_a": "p_a p_system_wins",
    "winner": "winner verdict",
    "score": "score overall",
    "human": "human human_winner",
    "shown_first": "shown_first",
    "consistent": "consistent",
    "judge": "judge",
    "rater": "rater annotator worker",
    "criterion": "criterion",
    "repeat": "repeat",
    "variant": "variant",
    "difficulty": "difficulty",
}
USUAL = {name for usual in ROLES.values() for name in usual.split()} - {"a", "b"}
SYNONYMS = {"input": "question", "prediction": "response", "item": "id", "system": "system_a"}
VERDICTS = ("p_a", "winner", "score")
SIDES = {
    **dict.fromkeys(["a", "1", "left", "system", "model_a", "system_a", "response_a", "output_a", "output_1"], 1.0),
    **dict.fromkeys(["b", "2", "right", "baseline", "model_b", "system_b", "response_b", "output_b", "output_2"], 0.0),
    **dict.fromkeys(["tie", "draw", "equal", "both", "neither", "tie_(bothbad)", "both_bad"], 0.5),
}
SIDE_WORDS = {1.0: "left", 0.0: "right", 0.5: "tie"}  # to write them: not A and B, which may be the names of systems
