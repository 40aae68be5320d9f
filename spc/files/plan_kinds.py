"""Plans by the name that YAML files and recordings use."""

from typing import Annotated, Any

from spc._support.yaml_files import by_kind

KINDS = {
    name.lower(): f"spc.plans:{name}"
    for name in ("Raster", "Columns", "Bisect", "Track", "Rademacher", "Hadamard")
}

AnyPlan = Annotated[Any, by_kind(KINDS)]
