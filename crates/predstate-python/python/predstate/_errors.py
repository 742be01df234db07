"""The exceptions. A file that cannot be read or written raises Python's own `OSError`."""


class Error(Exception):
    """The base of predstate's exceptions."""


class InputError(Error, ValueError):
    """The data or the model is not what it should be."""


class SettingError(Error, ValueError, TypeError):
    """A keyword is unknown or of the wrong type, or its value is impossible."""


class LimitError(Error, ValueError):
    """A size is past a stated limit."""
