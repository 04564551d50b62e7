"""Errors that are shown to the user as a message, with no traceback."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and the cure."""


class UnavailableError(UserError):
    """A store or broker cannot be used just now. Services wait and try again."""


class RolledBackError(Exception):
    """The store has lost writes that came before this batch. Never shown: the worker rewinds."""
