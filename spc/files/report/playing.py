"""A film that plays within the report."""

import base64
import io

from spc.files.exporting import films

_MOST_PIXELS = 1 << 24
"""A browser is slow to open a page with more, so a longer film skips frames."""


def stride(film: films.Film) -> int:
    return -(-len(film) * film.shape[1] * film.shape[2] // _MOST_PIXELS)


def animation(film: films.Film) -> str:
    content = io.BytesIO()
    films.gif(content, film[:: stride(film)])
    return f"data:image/gif;base64,{base64.b64encode(content.getvalue()).decode()}"
