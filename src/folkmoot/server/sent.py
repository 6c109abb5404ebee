"""Moved to `request_model`."""

from folkmoot.server.request_model import Note as Note
from folkmoot.server.request_model import RequestModel

Sent = RequestModel
