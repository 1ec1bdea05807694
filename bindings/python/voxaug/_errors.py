"""The exceptions. Each is also the built-in one that code written for MONAI or NumPy expects."""


class Error(ValueError, RuntimeError):
    """The base of every error that voxaug raises."""

    __module__ = "voxaug"


class WrongTypeError(Error, TypeError):
    """An argument or input is the wrong kind of thing."""


class MissingKeyError(Error, KeyError):
    """A sample lacks a key."""

    __str__ = Error.__str__  # KeyError would print the message in quotes.


class FileError(OSError, Error):
    """A file is damaged, or cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file does not exist."""


class UnsupportedError(Error, NotImplementedError):
    """A valid request that voxaug, or this build of it, cannot honour."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed or would be absurdly large."""


class DeviceError(Error):
    """The GPU is absent or reported a fault."""
