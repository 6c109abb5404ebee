"""The base class of request bodies and queries."""

from typing import Annotated

from pydantic import ConfigDict, Field

from folkmoot.models import Value

Note = Annotated[str, Field(max_length=20_000)]


class RequestModel(Value):
    """A body or a query. FastAPI cannot use a model whose building is deferred without a warning."""

    model_config = ConfigDict(defer_build=False)
