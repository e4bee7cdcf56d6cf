"""Reading a regression's formula, and refusing what would not mean what it seems to."""

import ast
from typing import Any

from hitopic._validation import require

# Inside a formula these name modules, even if the data has such a column.
_MODULES = {"np", "contr"}


def read_formula(formula: Any) -> Any:
    """Return the right-hand side `formula` as formulaic's list of terms."""
    formulaic = require("formulaic", extra="stats")
    parser = formulaic.parser.DefaultFormulaParser()
    text = formula.strip().removeprefix("~") if isinstance(formula, str) else "~"
    try:
        operators = "".join(t.token for t in parser.get_tokens(text) if t.kind.value == "operator")
        if "~" in operators:
            raise ValueError(f'formula must be a right-hand side, such as "party + year"; got {formula!r}.')
        if "|" in operators:
            raise ValueError(
                f"formula {formula!r} has a '|', but there are no random effects. To allow for the rows of "
                'one author being alike, leave that part out and pass cluster="author".'
            )
        _check_powers(parser.get_ast(text))
        return formulaic.Formula(text)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        # The rest of formulaic's message repeats the formula with colour codes.
        raise ValueError(f"formula {formula!r} cannot be read: {str(error).splitlines()[0]}") from None


def _check_powers(node: Any) -> set[str]:
    """Refuse `age**2` and `age*age`, which formulaic reads as `age`. Return the factors under `node`."""
    if not hasattr(node, "args"):
        return set() if node is None or node.kind.value == "value" else {node.token}
    parts = [_check_powers(argument) for argument in node.args]
    factors, symbol = set().union(*parts), node.operator.symbol
    if len(factors) == 1 and (symbol in ("**", "^") or (symbol in ("*", ":") and all(parts))):
        raise ValueError(
            f"In a formula, {symbol!r} makes interactions, and a column does not interact with itself. "
            f"Write a power inside I(), as in I({min(factors)}**2)."
        )
    return factors


def factor_columns(factor: Any) -> set[str]:
    """Return the names that one of formulaic's factors reads from the data.

    Its own `required_variables` misses those in `bs(year, df=4)` and `(year > 2000).astype(int)`.
    """
    if factor.eval_method.value != "python":
        return {factor.expr}
    aliases: dict[str, str] = {}
    code = require("formulaic.utils.code", extra="stats").sanitize_variable_names(factor.expr, {}, aliases)
    nodes = list(ast.walk(ast.parse(code)))
    if any(isinstance(node, ast.BitXor) for node in nodes):
        raise ValueError(
            f"formula has {factor.expr!r}, in which '^' is Python's exclusive or. "
            f"Write a power as {factor.expr.replace(' ^ ', '**')}."
        )
    calls = {node.func: node.args for node in nodes if isinstance(node, ast.Call)}
    names = {node.id for node in nodes if isinstance(node, ast.Name) and node not in calls} - _MODULES
    quoted = [args[0] for function, args in calls.items() if args and getattr(function, "id", "") == "Q"]
    return {aliases.get(name, name) for name in names} | {getattr(node, "value", "") for node in quoted}
