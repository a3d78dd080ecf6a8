"""A position as text: one format that is printed, typed in, and shown to language models."""

from kabale_env.text.reading import from_text, typed_position
from kabale_env.text.replies import read_reply
from kabale_env.text.writing import prompt_for, to_text

__all__ = ["from_text", "prompt_for", "read_reply", "to_text", "typed_position"]
