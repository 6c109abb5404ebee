"""Read a plain text file that a user named, such as guidelines or the context of a question."""

from pathlib import Path

from folkmoot.errors import InputError


def read_text(path: Path, limit: int) -> str:
    """At most `limit` + 1 characters, so that the caller can refuse a longer file without reading it all."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain text in UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if "\0" in text or (len(text) <= limit and not text.strip()):
        raise InputError(f"{path} is empty or is not UTF-8 text. Save its content as plain text in UTF-8.")
    return text
