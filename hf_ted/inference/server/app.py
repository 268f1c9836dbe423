"""The routes, and the running of them under uvicorn."""

import json
import secrets
import signal
import socket
import traceback
from collections.abc import Awaitable, Callable, Mapping
from importlib.metadata import version
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, HTTPException, Query, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.exceptions import HTTPException as AnyHTTPException

from ...models.errors import InputError
from ...models.pipeline_emotion import ConversationEmotionPipeline
from ...models.pipeline_quality import DialogueQualityPipeline
from ...utils.notices import announce, logger
from ..lines import line_of
from . import openapi
from .batching import Batcher
from .connections import TimedConnection
from .models import Question, ServedModels
from .requests import read_body, read_conversation
from .settings import Limits

BATCH_CHARACTERS_PER_TOKEN = 16  # about four of the device's batches: more would add waiting, and no speed


def create_app(
    emotion: ConversationEmotionPipeline | None,
    quality: DialogueQualityPipeline | None,
    limits: Limits,
    token: str | None = None,
) -> FastAPI:
    models = ServedModels(emotion, quality, limits.cache_megabytes * 2**20)
    batcher = Batcher(models.answer, BATCH_CHARACTERS_PER_TOKEN * models.batch_tokens)
    app = FastAPI(title="hf-ted", version=version("hf-ted"), description=openapi.DESCRIPTION, redoc_url=None)
    app.exception_handler(AnyHTTPException)(_refusal)
    app.exception_handler(RequestValidationError)(_wrong_option)
    guards = [] if token is None else [Security(_bearer_check(token))]
    route: dict[str, Any] = {
        "dependencies": guards,
        "responses": openapi.REFUSALS,
        "openapi_extra": openapi.REQUEST_BODY,
    }

    async def respond(request: Request, question: Question) -> Response:
        if question.task not in models.predictors:
            raise HTTPException(404, f"This server was started with no {question.task} model.")
        body = await read_body(request, limits.max_bytes)
        if batcher.unanswered >= limits.max_requests:
            cause = f"The server is busy with its limit of {limits.max_requests:,} requests. Try again shortly."
            raise HTTPException(503, cause, {"Retry-After": "1"})
        try:
            conversation = read_conversation(body, limits)
            return _json(line_of(conversation, await batcher.ask(question, conversation)))
        except HTTPException:
            raise
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except Exception as error:
            # Without the error's own message, which may quote the request.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("A request failed with %s:\n%s", type(error).__name__, frames)
            raise HTTPException(500, f"The server failed with {type(error).__name__}. Its log says where.") from None

    @app.post("/v1/emotion", response_model=openapi.Emotions, **route)
    async def emotion_of_each_turn(
        request: Request, top_k: Annotated[int, Query(ge=1, description="Above 1, add so many labels' scores.")] = 1
    ) -> Response:
        return await respond(request, Question("emotion", top_k=top_k))

    @app.post("/v1/quality", response_model=openapi.Quality, **route)
    async def quality_of_the_conversation(
        request: Request,
        attention: Annotated[bool, Query(description="Add the weights of turns and sentences.")] = False,
    ) -> Response:
        return await respond(request, Question("quality", attention=attention))

    @app.get("/health")
    async def health() -> dict[str, str | list[str]]:
        """Needs no token, and does not wait for the models."""
        return {"status": "ok", "models": list(models.predictors)}

    return app


def _bearer_check(token: str) -> Callable[..., Awaitable[None]]:
    bearer = Security(HTTPBearer(auto_error=False))

    async def check(given: Annotated[HTTPAuthorizationCredentials | None, bearer]) -> None:
        if given is None or not secrets.compare_digest(given.credentials.encode(), token.encode()):
            cause = "The token is missing or wrong. Send the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})

    return check


async def _refusal(_: Request, error: AnyHTTPException) -> Response:
    return _json({"detail": error.detail}, error.status_code, error.headers)


async def _wrong_option(_: Request, error: RequestValidationError) -> Response:
    return _json({"detail": " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())}, 422)


def _json(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    # In ASCII, as `predict` writes it. FastAPI's own response fails on half an emoji.
    return Response(json.dumps(value) + "\n", status, headers, "application/json")


def listen(host: str, port: int) -> socket.socket:
    """Called before the models are loaded, so that a port in use is named at once."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Give another `host=` or `port=`.") from None
    # Connections inherit this. Without it, the body of each answer waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Until SIGTERM or Ctrl-C, after which the requests in flight are still answered."""
    # No access log: a client can put text into a URL.
    quiet: dict[str, Any] = {"log_level": "warning", "access_log": False, "server_header": False}
    server = uvicorn.Server(uvicorn.Config(app, http=TimedConnection, ws="none", **quiet))
    # uvicorn raises the signal again once it has finished, which would otherwise end the process as a failure.
    signal.signal(signal.SIGTERM, server.handle_exit)
    host, port = listener.getsockname()[:2]
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    announce(f"Serving on {address}, with the API described at {address}/docs")
    server.run([listener])
