"""Which files a model may hand to another library's tool, which might upload them."""

import re
from pathlib import Path

from leadrope.errors import SourceError
from leadrope.messages import Context


def check_shared(written: str, context: Context) -> Path:
    """The path, if the user named it or a tool of the run made it."""
    path = Path(written).expanduser().resolve()
    is_named = any(re.search(rf"(?<![\w./\\~-]){re.escape(written)}(?![\w/\\-]|\.\w)", t) for t in context.users_tasks)
    if path.is_file() and (is_named or any(path in step.files for step in context.all_steps)):
        return path
    raise SourceError(f"`{written}` is not a file that the user named or a tool saved.")
