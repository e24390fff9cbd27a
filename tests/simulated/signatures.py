"""What the installed CuPy's functions accept, read from CuPy itself."""

import inspect
import re
from functools import cache


@cache
def signature_of(function):
    """None where CuPy does not say."""
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        pass
    # Compiled functions state theirs in the docstring, with C types in front of the names.
    stated = re.match(r"[\w.]+\((.*)\)", function.__doc__ or "")
    if not stated:
        return None
    parameters = re.sub(r"[\w.]+ (?=\w)", "", re.sub(r"=[^,]+", "=None", stated[1]))
    return inspect.signature(eval(f"lambda {parameters}: None"))


def named_arguments(function, args, kwargs):
    """(parameter name, value) for each argument. Raises TypeError as CuPy's function would."""
    signature = signature_of(function)
    if signature is None:
        return [*(("", value) for value in args), *kwargs.items()]
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"CuPy's {function.__name__}{signature}: {error}") from None
    named = []
    for name, value in bound.arguments.items():
        kind = signature.parameters[name].kind
        if kind is inspect.Parameter.VAR_POSITIONAL:
            named += [(name, item) for item in value]
        elif kind is inspect.Parameter.VAR_KEYWORD:
            named += value.items()
        else:
            named.append((name, value))
    return named
