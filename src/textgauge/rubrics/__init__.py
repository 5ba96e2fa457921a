"""The rubric that people and judges both score against."""
