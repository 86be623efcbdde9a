"""Operators, and Terraform's pure functions. Each takes Values, and gives a Value or plain data."""

from collections.abc import Callable
from typing import Any

from collectors.terraform.hcl.functions import containers, encodings, numeric, strings

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **containers.FUNCTIONS,
    **encodings.FUNCTIONS,
    **numeric.FUNCTIONS,
    **strings.FUNCTIONS,
}
