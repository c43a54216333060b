"""Print a result, as tables or as JSON."""

import json
import math
from typing import Any


def _strict(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become strings."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def show(result: object, data: dict[str, Any], as_json: bool) -> None:
    print(json.dumps(_strict(data), indent=2) if as_json else result)
