"""Errors that the user can mend. Each message names the cause and, where there is one, the remedy."""


class RouterError(Exception):
    """Shown as one line, without a traceback."""

    exit_status = 2


class ConfigError(RouterError):
    """A mistake in router.toml, the environment or a command's options."""


class CorpusError(RouterError):
    """A corpus that cannot be read."""


class BundleError(RouterError):
    """A bundle that is missing, damaged or made for another release."""


class StreamError(RouterError):
    """A Kafka cluster that cannot be used as configured."""


class InternalError(RouterError):
    """Faults of our own that kept coming."""

    exit_status = 70  # EX_SOFTWARE
