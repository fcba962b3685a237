"""Vectors and symmetric matrices of symbolic size.

An array is an ordinary commuting symbol, and arithmetic on it is entry by entry. Everything that is
not, such as a sum over the entries or a determinant, is one of the functions here. Each also says
what it is at size 1, where numerical checks and refutations look at it.
"""

from functools import cache
from typing import Any, ClassVar

import sympy as sp
from sympy import Add, Expr, Mul, S, Symbol

from conjsym.algebra.functions import LogGamma


class Dimension(Symbol):
    """A size, which a generated module reads off its arrays."""

    def _sympystr(self, printer: Any) -> str:
        return self.name  # SymPy's printer goes by class names, and has its own of this one


def dimension(name: str) -> Symbol:
    return Dimension(name, positive=True, integer=True)


@cache
def _array_class(kind: type, rank: int, size: Expr) -> type:
    return type(f"{kind.__name__}{rank}_{size}", (kind,), {"array_rank": rank, "array_size": size})


def array_symbol(
    name: str, rank: int, size: Expr | None, kind: type = Symbol, **facts: Any
) -> Symbol:
    return (_array_class(kind, rank, size) if rank else kind)(name, **facts)


def symbol_like(value: Expr, name: str, kind: type = Symbol, **facts: Any) -> Symbol:
    return array_symbol(name, rank_of(value), size_of(value), kind, **facts)


class ArrayFunction(sp.Function):
    array_rank: ClassVar[int] = 0
    spelt: ClassVar[str]
    is_real = True

    def at_size_one(self) -> Expr:
        return Mul(*self.args)

    def _sympystr(self, printer: Any) -> str:
        name, arguments = spelling(self)
        return f"{name}({printer.stringify(arguments, ', ')})"

    @property
    def array_size(self) -> Expr | None:
        return size_of(self.args[0])


def rank_of(e: Expr) -> int:
    if hasattr(e, "array_rank"):
        return e.array_rank
    return max((rank_of(part) for part in e.args if isinstance(part, Expr)), default=0)


def size_of(e: Expr) -> Expr:
    """Of a vector, or of each side of a matrix. None for a number."""
    if hasattr(e, "array_size"):
        return e.array_size
    return next(
        (size_of(part) for part in e.args if isinstance(part, Expr) and rank_of(part)), None
    )


def has_arrays(e: Expr) -> bool:
    return any(rank_of(symbol) for symbol in e.free_symbols) or e.has(ArrayFunction)


def scalar_and_array(product: Expr) -> tuple[Expr, Expr]:
    arrays, scalars = sp.sift(Mul.make_args(product), lambda f: rank_of(f) > 0, binary=True)
    return Mul(*scalars), Mul(*arrays)


def at_size_one(e: Expr) -> Expr:
    plain = e.replace(lambda part: isinstance(part, ArrayFunction), lambda part: part.at_size_one())
    return plain.xreplace(dict.fromkeys(plain.atoms(Dimension), S.One))


class Size(ArrayFunction):
    spelt = "size"

    @classmethod
    def eval(cls, array: Expr) -> Expr | None:
        return size_of(array)


class Summed(ArrayFunction):
    """The sum of the entries. That of a product of two arrays is their inner product."""

    spelt = "sum"

    @classmethod
    def eval(cls, entries: Expr) -> Expr | None:
        if not rank_of(entries):
            return None
        scalar, array = scalar_and_array(entries)
        if scalar != 1:
            return scalar * cls(array)
        if entries.is_Pow and entries.exp == 2 and rank_of(entries) == 1:
            return Bilinear(entries.base, Identity(size_of(entries)), entries.base)
        factors = Mul.make_args(entries)
        if (diagonal := next((f for f in factors if isinstance(f, Diag)), None)) is not None:
            return cls(DiagonalOf(entries / diagonal) * diagonal.args[0])
        if total := next((f for f in factors if f.is_Add), None):
            rest = Mul(*(f for f in factors if f is not total))
            terms = (term * rest for term in total.args)
            return Add(*(cls(t) if rank_of(t) else t * size_of(entries) for t in terms))
        return None


class Dot(ArrayFunction):
    """As the user wrote it, until its arguments are known to be vectors."""

    spelt = "dot"


class Trace(ArrayFunction):
    """That of the product of two symmetric matrices, likewise."""

    spelt = "trace"


class Product(ArrayFunction):
    """Of the entries. Only displayed, as are determinants."""

    spelt = "prod"


class Det(ArrayFunction):
    spelt = "det"


class Sphere(ArrayFunction):
    spelt = "sphere"


class MultiGamma(ArrayFunction):
    spelt = "multigamma"

    def at_size_one(self) -> Expr:
        return sp.exp(LogGamma(self.args[0]))


class Identity(ArrayFunction):
    array_rank, spelt = 2, "identity"

    def at_size_one(self) -> Expr:
        return S.One

    @property
    def array_size(self) -> Expr:
        return self.args[0]


class Diag(ArrayFunction):
    """The diagonal matrix with these entries."""

    array_rank, spelt = 2, "diag"


class DiagonalOf(ArrayFunction):
    array_rank, spelt = 1, "diagonal"

    @classmethod
    def eval(cls, matrix: Expr) -> Expr | None:
        if isinstance(matrix, Diag | Outer):
            return Mul(*matrix.args)
        return S.One if isinstance(matrix, Identity) or matrix == 1 else None


class AsMatrix(ArrayFunction):
    """A matrix; or a number, for that multiple of the identity the size of another array."""

    array_rank, spelt = 2, "matrix"

    @classmethod
    def eval(cls, value: Expr, other: Expr) -> Expr | None:
        if not rank_of(other):
            return None
        identity = Identity(size_of(other))
        value = value.replace(Diag, lambda e: Diag(e) if rank_of(e) else e * identity)
        return value if rank_of(value) else value * identity


class SummedAlong(ArrayFunction):
    """The sum of a vector; or of a number, once for each entry of another vector."""

    spelt = "sum"

    @classmethod
    def eval(cls, value: Expr, other: Expr) -> Expr | None:
        if not rank_of(other):
            return None
        return Summed(value) if rank_of(value) else value * size_of(other)


class Inverse(ArrayFunction):
    array_rank, spelt = 2, "inv"

    @classmethod
    def eval(cls, matrix: Expr) -> Expr | None:
        scalar, array = scalar_and_array(matrix)
        if isinstance(matrix, Diag):
            return Diag(1 / matrix.args[0])
        if isinstance(matrix, Inverse | Identity):
            return matrix.args[0] if isinstance(matrix, Inverse) else matrix
        return cls(array) / scalar if scalar != 1 and array != 1 else None

    def at_size_one(self) -> Expr:
        return 1 / self.args[0]


class LogDet(ArrayFunction):
    spelt = "logdet"

    @classmethod
    def eval(cls, matrix: Expr) -> Expr | None:
        scalar, array = scalar_and_array(matrix)
        if isinstance(matrix, Diag) and rank_of(matrix.args[0]):
            return Summed(sp.expand_log(sp.log(matrix.args[0])))
        if isinstance(matrix, Inverse | Identity):
            return -cls(matrix.args[0]) if isinstance(matrix, Inverse) else S.Zero
        return size_of(array) * sp.log(scalar) + cls(array) if scalar != 1 and array != 1 else None

    def at_size_one(self) -> Expr:
        return sp.log(self.args[0])


class Bilinear(ArrayFunction):
    """a' M b."""

    spelt = "bilinear"

    @classmethod
    def eval(cls, a: Expr, matrix: Expr, b: Expr) -> Expr | None:
        if 0 in (a, b):
            return S.Zero
        if rank_of(a) and not rank_of(matrix):  # a number in a matrix's place
            return matrix * cls(a, Identity(size_of(a)), b)
        scalars, arrays = zip(*map(scalar_and_array, (a, matrix, b)), strict=True)
        if 1 not in arrays and any(scalar != 1 for scalar in scalars):
            return Mul(*scalars) * cls(*arrays)
        return None

    @property
    def array_size(self) -> Expr | None:
        return size_of(self.args[1])


class Outer(ArrayFunction):
    array_rank, spelt = 2, "outer"


class Apply(ArrayFunction):
    """M v."""

    array_rank, spelt = 1, "apply"

    @classmethod
    def eval(cls, matrix: Expr, vector: Expr) -> Expr | None:
        if isinstance(matrix, Diag):
            return matrix.args[0] * vector
        return vector if isinstance(matrix, Identity) else None


class Weighted(ArrayFunction):
    """A' M B, for a matrix A of any shape, and a matrix or vector B. Only displayed."""

    spelt = "bilinear"

    @property
    def array_rank(self) -> int:  # type: ignore[override]
        return rank_of(self.args[2])


class OneHot(ArrayFunction):
    """The vector with a 1 at a label: label, size."""

    spelt = "onehot"

    @property
    def array_rank(self) -> int:  # type: ignore[override]
        """Until the shapes are known, it must not be set apart from the vector that it meets."""
        return int(not isinstance(self.args[1], Size))

    def at_size_one(self) -> Expr:
        return S.One

    @property
    def array_size(self) -> Expr:
        return self.args[1]


class Stacked(ArrayFunction):
    """Numbers and vectors, end to end."""

    array_rank, spelt = 1, "stack"

    def at_size_one(self) -> Expr:
        return Add(*self.args)

    @property
    def array_size(self) -> Expr:
        return Add(*(size_of(part) if rank_of(part) else 1 for part in self.args))


class Norm(ArrayFunction):
    spelt, is_nonnegative = "norm", True

    def at_size_one(self) -> Expr:
        return sp.Abs(self.args[0])


class Direction(ArrayFunction):
    array_rank, spelt = 1, "direction"

    def at_size_one(self) -> Expr:
        return sp.sign(self.args[0])


class Lowest(ArrayFunction):
    """The least entry of a vector, or a number that is positive just if a matrix is definite."""

    spelt = "lowest"


class LogMultiGamma(ArrayFunction):
    """log of the multivariate gamma function: argument, size."""

    spelt = "logmultigamma"

    def at_size_one(self) -> Expr:
        return LogGamma(self.args[0])


class LogSphere(ArrayFunction):
    """log of the integral of exp(kappa * x_1) over the unit sphere: kappa, size."""

    spelt = "logsphere"

    def at_size_one(self) -> Expr:
        return sp.log(2 * sp.cosh(self.args[0]))


def inner(a: Expr, b: Expr) -> Expr:
    """The inner product of two numbers, vectors or matrices."""
    return Summed(a * b) if rank_of(a) else a * b


def spelling(node: Expr) -> tuple[str, tuple[Expr, ...]]:
    """The name and arguments with which the model language writes an array function."""
    if isinstance(node, Summed) and len(pair := Mul.make_args(node.args[0])) == 2:
        return "trace" if rank_of(node.args[0]) == 2 else "dot", pair
    if isinstance(node, Bilinear) and isinstance(node.args[1], Identity):
        return "dot", node.args[::2]
    if isinstance(node, Bilinear) and node.args[0] == node.args[2]:
        return "quad", node.args[:2]
    return node.spelt, node.args[:1] if isinstance(node, OneHot) else node.args


class Entry(ArrayFunction):
    """As the user wrote it, until the signs of the entries are known: vector, one-hot vector."""

    spelt = "entry"

    def settled(self) -> Expr:
        """A product of powers has a logarithm that splits, but only positive entries have one."""
        vector, chosen = self.args
        if vector.is_positive:
            return sp.exp(Summed(chosen * sp.log(vector)))
        return Summed(chosen * vector)


def entry(vector: Expr, label: Expr) -> Expr:
    return Entry(vector, OneHot(label, Size(vector)))
