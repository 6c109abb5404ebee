"""The base class of request bodies and queries."""

from typing import Annotated

from fastapi import Header
from pydantic import ConfigDict, Field

from folkmoot.models import Value

Note = Annotated[str, Field(max_length=20_000)]


class RequestModel(Value):
    """A body or a query. FastAPI cannot use a model whose building is deferred without a warning."""

    model_config = ConfigDict(defer_build=False)


IdempotencyKey = Annotated[
    str | None,
    Header(
        max_length=200, description="Any unique text. A request that is repeated with it takes effect once."
    ),
]
