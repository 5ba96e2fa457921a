"""Three stand-ins for a model. Each answers with the line of the prompt's policy that best fits the question."""

import re

COMMON = {"a", "an", "the", "i", "to", "do", "can", "you", "is", "on", "by"}
SYNONYMS = {"parcel": "delivery", "arrive": "delivery", "pin": "password", "ring": "phone", "call": "phone"}


def words(text):
    return set(re.findall(r"[a-z]+", text.lower())) - COMMON


def stems(text):
    return {word[:4] for word in words(text)}


def meanings(text):
    return {SYNONYMS.get(word, word)[:4] for word in words(text)}


def best_line(prompt, read):
    policy = re.findall(r"^- (.*)", prompt, re.MULTILINE)
    question = read(prompt.rpartition("Question:")[2])
    best = max(policy, key=lambda line: len(read(line) & question))
    return best if read(best) & question else "Please write to our support team."


def small(prompt):
    return best_line(prompt, words)


def medium(prompt):
    return best_line(prompt, stems)


def large(prompt):
    return best_line(prompt, meanings)
