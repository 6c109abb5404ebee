"""The ASGI application."""

from __future__ import annotations

from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from folkmoot.server.api import cases, events, learning, operations, samples
from folkmoot.server.errors import Problem
from folkmoot.server.inbox.render import STATIC, STATIC_PATH
from folkmoot.server.inbox.routes import ROUTERS
from folkmoot.server.middleware import MAX_BODY, RequestMiddleware
from folkmoot.server.service import Service

_PROBLEMS = {
    401: "No valid token",
    403: "The token's role may not do this",
    404: "No such case",
    409: "A changed item, a second answer, another person's claim, or a status that rules this out",
    413: f"A body of over {MAX_BODY:,} bytes",
    422: "Bad input",
    503: "The store is out of reach",
}


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="folkmoot",
        version=version("folkmoot"),
        docs_url=None,  # both viewers load scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _leave_to_gate, RequestValidationError: _leave_to_gate},
        telemetry={"logs": False, "operation_spans": False},  # error messages can quote an item
    )
    app.state.service = service
    responses: dict[int | str, dict[str, Any]] = {
        status: {"model": Problem, "description": text} for status, text in _PROBLEMS.items()
    }
    for api in (cases, events, learning, operations, samples):
        app.include_router(api.router, prefix="/v1", responses=responses)
    for router in ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount(STATIC_PATH, StaticFiles(directory=STATIC))
    app.add_middleware(RequestMiddleware, service)
    generate = app.openapi

    @cache
    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return {**schema, "security": [{"token": []}]}

    app.openapi = openapi  # type: ignore[method-assign]
    return app


async def _leave_to_gate(_: Request, error: Exception) -> Any:
    raise error
