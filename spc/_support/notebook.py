"""How values show themselves in Jupyter, without their knowing of the report that draws them."""

from collections.abc import Callable


class Viewable:
    draw: Callable[["Viewable"], str]
    """Set by the package itself, which stands above every layer."""

    def _repr_html_(self) -> str:
        return Viewable.draw(self)
