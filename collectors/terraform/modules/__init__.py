"""Public modules that are known by their inputs, because a checkout does not hold their code."""
