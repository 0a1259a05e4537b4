"""Read R's ergm formulas: text to tokens, tokens to a syntax tree, the tree to a `Formula`."""

import math
import re
from typing import Any, NoReturn

from jaxmle.core.errors import InputError
from jaxmle.networks.evaluation import NAMED_CONSTANTS, Evaluator
from jaxmle.networks.expressions import Apply, Constant, Expression, Node, Symbol, deparse
from jaxmle.networks.formula import AsIs, Call, Formula, Interaction, Name

MAX_LENGTH = 100_000  # characters
MAX_TEXT = 256  # characters between quotes; an array of text pads every item to the longest
MAX_DEPTH = 50  # calls, brackets and operators inside one another; a sum of any length is one

_TOKEN = re.compile(
    r"""
      (?P<number> (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? L? )
    | (?P<name>   (?:[^\W\d]|\.) [\w.]* | `[^`]+` )
    | (?P<text>   "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' )
    | (?P<comment> \#[^\n]* )
    | (?P<sign>   %[^%\s]{0,20}% | [<>=!]= | \*\* | \S )
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "\\": "\\", '"': '"', "'": "'"}
_RESERVED = {
    "TRUE": True,
    "FALSE": False,
    "NULL": None,
    "None": None,
    "Inf": math.inf,
    "NA": math.nan,
    "NaN": math.nan,
}

# How tightly each operator binds, from R's ?Syntax. "%" stands for every %operator%.
_INFIX = {"~": 1, "|": 2, "&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%": 8, ":": 9, "^": 11, "$": 12}
_INFIX |= dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), 5)
_PREFIX = {"~": 1, "!": 4, "+": 10, "-": 10}


def parse(text: str) -> Formula:
    """Read the terms of a model, or its constraints. Nothing in the text is run as code.

    >>> formula = parse("net ~ edges + degree(1:3) + gwesp(log(2), fixed=T)")
    >>> formula.terms[1]
    Call(name='degree', args=((1, 2, 3),), kwargs={})
    >>> print(formula)
    edges + degree(1:3) + gwesp(0.693147180559945, fixed=TRUE)
    """
    return _formula(_right_side(_tree(text)), Evaluator())


def parse_expression(text: str) -> Expression:
    """Read a function of the nodes' attributes.

    >>> parse_expression("~ log(age)").name
    'log(age)'
    """
    return Expression(_right_side(_tree(text)))


def _tree(text: str) -> Node:
    if not isinstance(text, str):
        raise InputError(
            f"a formula is text, such as 'edges + triangle', not {type(text).__name__}"
        )
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    return _Parser(text).tree()


class _Parser:
    """A precedence-climbing parser for the part of R's grammar that formulas use."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [
            (match.lastgroup, "^" if match[0] == "**" else match[0], match.start())
            for match in _TOKEN.finditer(text)
            if match.lastgroup != "comment"
        ]
        self.tokens.append(("end", "", len(text.rstrip())))
        self.index = 0

    def tree(self) -> Node:
        node = self.expression(0, 0)
        self.expect("", "'+' or the end of the formula")
        return node

    def expression(self, binding: int, nesting: int) -> Node:
        """Read operands for as long as the operators between them bind tighter than `binding`."""
        self.check_depth(nesting)
        left = self.operand(nesting + 1)
        while True:
            operator = self.tokens[self.index][1]
            strength = _INFIX.get("%" if operator.startswith("%") else operator, 0)
            if strength <= binding:
                return left
            self.index += 1
            groups_rightwards = operator == "^"
            operands = [left, self.expression(strength - groups_rightwards, nesting + 1)]
            while operator == "+" and self.accept("+"):
                operands.append(self.expression(strength, nesting + 1))
            left = self.apply(operator, operands)

    def operand(self, nesting: int) -> Node:
        kind, word, _ = self.tokens[self.index]
        if kind == "text":
            return Constant(self.string())
        if kind not in ("number", "name") and word != "(" and word not in _PREFIX:
            self.unexpected("a term or a value")
        self.index += 1
        if kind == "number":
            return Constant(_plain(float(word.removesuffix("L"))), "L" * word.endswith("L"))
        if word in _RESERVED:
            return Constant(_RESERVED[word])
        if kind == "name":
            name = word.strip("`")
            return self.call(name, nesting) if self.accept("(") else Symbol(name)
        inner = self.expression(_PREFIX.get(word, 0), nesting)
        if word == "(":
            self.expect(")", "')'")
        return self.apply(word, [inner])

    def call(self, function: str, nesting: int) -> Node:
        arguments: list[Node] = []
        keywords: dict[str, int] = {}
        while not self.accept(")"):
            if arguments:
                self.expect(",", "',' or ')'")
            kind, word, _ = self.tokens[self.index]
            if kind in ("name", "text") and self.tokens[self.index + 1][1] == "=":
                keyword = word.strip("`'\"")
                if keyword in keywords:
                    self.fail(f"the argument {keyword!r} is given twice")
                keywords[keyword] = len(arguments)
                self.index += 2
            arguments.append(self.expression(0, nesting))
        by_position = [""] * len(arguments)
        for keyword, position in keywords.items():
            by_position[position] = keyword
        return self.apply(function, arguments, tuple(by_position))

    def string(self) -> str:
        def unescape(match: re.Match[str]) -> str:
            if len(match[1]) > 1:
                return chr(int(match[1][1:], 16))
            if match[1] not in _ESCAPED:
                self.fail(f"the escape {match[0]} is unknown; a backslash is written \\\\")
            return _ESCAPED[match[1]]

        value = _ESCAPE.sub(unescape, self.tokens[self.index][1][1:-1])
        if len(value) > MAX_TEXT:
            self.fail(f"this text passes the limit of {MAX_TEXT} characters")
        self.index += 1
        return value

    def apply(
        self, function: str, arguments: list[Node], keywords: tuple[str, ...] | None = None
    ) -> Apply:
        depth = 1 + max([0] + [node.depth for node in arguments if isinstance(node, Apply)])
        self.check_depth(depth)
        return Apply(function, tuple(arguments), keywords, depth)

    def check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            self.fail(f"the nesting passes the limit of {MAX_DEPTH} levels")

    def accept(self, word: str) -> bool:
        found = self.tokens[self.index][1] == word
        self.index += found
        return found

    def expect(self, word: str, wanted: str) -> None:
        if not self.accept(word):
            self.unexpected(wanted)

    def unexpected(self, wanted: str) -> NoReturn:
        word = self.tokens[self.index][1]
        if word in ("'", '"', "`"):
            self.fail("this quote is never closed")
        if word in ("‘", "’", "“", "”"):
            self.fail(f"found the curly quote {word}; write ' or \"")
        self.fail(f"expected {wanted}, but " + (f"found {word[:40]!r}" if word else "it ends"))

    def fail(self, problem: str) -> NoReturn:
        position = self.tokens[self.index][2]
        lines_before = self.text[:position].split("\n")
        where = f"line {len(lines_before)}, " if "\n" in self.text else ""
        before = lines_before[-1][-60:].replace("\t", " ")
        after = self.text[position : position + 30].partition("\n")[0]
        raise InputError(
            f"cannot read the formula at {where}column {len(lines_before[-1]) + 1}: {problem}\n"
            f"    {before}{after}\n    {' ' * len(before)}^"
        )


def _plain(value: Any) -> Any:
    """R does not tell 2 from 2.0, so every whole number becomes an int."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= 2**53
    return int(value) if is_whole else value


def _right_side(node: Node) -> Node:
    return node.arguments[-1] if isinstance(node, Apply) and node.function == "~" else node


def _formula(node: Node, constants: Evaluator) -> Formula:
    match node:
        case Symbol(name):
            return Formula((Call(name),))
        case Apply(keywords=tuple() as keywords):
            return Formula((_call(node, keywords, constants),))
        case Apply("+" | "(", parts):
            return Formula(tuple(t for part in parts for t in _formula(part, constants).terms))
        case Apply(":", (left, right)):
            return Formula((Interaction(_formula(left, constants), _formula(right, constants)),))
        case Apply("*", (left, right)):
            return _formula(left, constants) * _formula(right, constants)
    raise InputError(
        f"{deparse(node)} is not a term. A formula joins terms with +, : or *, "
        "as in edges + nodematch('sex')."
    )


def _call(node: Apply, keywords: tuple[str, ...], constants: Evaluator) -> Call:
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    for keyword, argument in zip(keywords, node.arguments, strict=True):
        if node.function == "offset" and not keyword and not args:
            args.append(_formula(_right_side(argument), constants))
            continue
        try:
            value = _value(argument, constants)
        except InputError as error:
            raise InputError(f"{deparse(node)}: {error}") from None
        if keyword:
            kwargs[keyword] = value
        else:
            args.append(value)
    return Call(node.function, tuple(args), kwargs)


def _value(node: Node, constants: Evaluator) -> Any:
    match node:
        case Constant(value):
            return value
        case Symbol(name):
            return NAMED_CONSTANTS.get(name, Name(name))
        case Apply("(", (inner,)):
            return _value(inner, constants)
        case Apply("-", (Symbol("LARGEST" | "SMALLEST" as name),)):
            return Name(f"-{name}")
        case Apply("~", (inner,)):
            return Expression(inner)
        case Apply("~"):
            raise InputError(f"nothing may stand before the ~ in {deparse(node)}")
        case Apply("I", (inner,)):
            return AsIs(_value(inner, constants))
        case Apply("%n%", (_, Constant(str(name)))):
            return Name(name)
        case Apply("list", items, tuple() as keywords):
            if any(keywords):
                raise InputError("the items of a list cannot have names; give them in order")
            return tuple(_value(item, constants) for item in items)
    data, missing = constants.evaluate(node)
    pairs = zip(data.tolist(), missing.tolist(), strict=True)
    values = tuple(math.nan if absent else _plain(item) for item, absent in pairs)
    return values[0] if len(values) == 1 and not _is_sequence(node) else values


def _is_sequence(node: Node) -> bool:
    """Whether a value was written with `c` or `:`, and so is a tuple even if it has one item."""
    if not isinstance(node, Apply):
        return False
    is_operator = node.keywords is None
    return node.function in ("c", ":") or (is_operator and any(map(_is_sequence, node.arguments)))
