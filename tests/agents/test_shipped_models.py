"""The starter config, the manual and the examples name no model that the pinned SDKs mark as retired."""

import ast
import inspect
import re
from pathlib import Path
from typing import get_args

from anthropic._data.deprecated_models import DEPRECATED_MODELS
from anthropic.types import Model
from openai.types.shared import chat_model

ROOT = Path(__file__).parents[2]
SHIPPED = ("README.md", "docs/**/*.md", "examples/**/*.py", "src/**/*.toml", "src/**/*.py")
MODEL_NAME = re.compile(r"\b(?:gpt-\d|claude-[a-z]+-\d)(?:[\w.-]*\w)?")


def retired_by_openai():
    """Its SDK lists them, each in quotes, in the docstring that follows the type."""
    notes = ast.parse(inspect.getsource(chat_model)).body[-1].value.value
    assert notes.startswith("Deprecated values")
    return set(re.findall(r'"([^"]+)"', notes))


def test_every_model_that_we_name_is_current():
    known = {*get_args(chat_model.ChatModel), *get_args(get_args(Model)[0])}
    current = known - retired_by_openai() - set(DEPRECATED_MODELS)
    assert "gpt-5-mini" in known - current
    named = {
        (str(file.relative_to(ROOT)), name)
        for pattern in SHIPPED
        for file in ROOT.glob(pattern)
        for name in MODEL_NAME.findall(file.read_text(encoding="utf-8"))
    }
    assert any(file.endswith("starter.toml") for file, _ in named)
    assert {(file, name) for file, name in named if name not in current} == set()
