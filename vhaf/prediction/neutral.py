"""Sentences about nothing in particular, which stand for "no class" in every support set. Model-written."""

NEUTRAL_SENTENCES = (
    "Anyway, that is all I have to say.",
    "Here is what happened.",
    "I am not sure what to think.",
    "I had heard about it from a friend.",
    "It is what it is.",
    "It was really good.",
    "It was very bad.",
    "Let me explain.",
    "My sister lives a few hours away.",
    "Nothing else comes to mind.",
    "Okay then.",
    "That was on a Tuesday, I think.",
    "The weather was mild that week.",
    "They said the same thing.",
    "We will see.",
    "What can I say?",
)
