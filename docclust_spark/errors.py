"""Failures that users can act on. The command prints their message with no traceback."""


class DocclustError(Exception):
    """The job cannot be done."""

    exit_status = 1


class UsageError(DocclustError):
    """A path, field or setting is wrong."""

    exit_status = 2
