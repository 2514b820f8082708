"""Turn a program into machine code with llvmlite, which needs no compiler on the machine.

A CasADi function is a tape of scalar instructions. Each becomes a line or two of LLVM's assembly
language, so the code computes just what CasADi's interpreter would.
"""

from __future__ import annotations

import ctypes
import struct
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import casadi as ca
import numpy as np

from me314.numerics.model.routine import Routine
from me314.numerics.stepping.lines import Call, Native, Store

if TYPE_CHECKING:
    from llvmlite.binding import ExecutionEngine


def _test(comparison: str) -> str:
    return "{r}b = fcmp " + comparison + "\n{r} = select i1 {r}b, double 1.0, double 0.0"


_UNARY = "sin cos tan exp log asin acos atan sinh cosh tanh asinh acosh atanh erf floor ceil"
_LIBRARY = {**dict.fromkeys(_UNARY.split(), 1), "pow": 2, "atan2": 2, "fmin": 2, "fmax": 2}
_INTRINSICS = {"llvm.sqrt.f64": 1, "llvm.fabs.f64": 1}
_DECLARATIONS = "".join(
    f"declare double @{name}({', '.join(['double'] * count)})\n"
    for name, count in {**_LIBRARY, **_INTRINSICS}.items()
)

#: Instruction by instruction: ``r`` is the result, and ``x`` and ``y`` are the operands.
_TEMPLATES = {
    **{
        getattr(ca, f"OP_{name.upper()}"): f"{{r}} = call double @{name}(double {{x}}"
        + (")" if count == 1 else ", double {y})")
        for name, count in _LIBRARY.items()
    },
    ca.OP_CONSTPOW: "{r} = call double @pow(double {x}, double {y})",
    ca.OP_SQRT: "{r} = call double @llvm.sqrt.f64(double {x})",
    ca.OP_FABS: "{r} = call double @llvm.fabs.f64(double {x})",
    ca.OP_ADD: "{r} = fadd double {x}, {y}",
    ca.OP_SUB: "{r} = fsub double {x}, {y}",
    ca.OP_MUL: "{r} = fmul double {x}, {y}",
    ca.OP_DIV: "{r} = fdiv double {x}, {y}",
    ca.OP_NEG: "{r} = fmul double {x}, -1.0",
    ca.OP_SQ: "{r} = fmul double {x}, {x}",
    ca.OP_TWICE: "{r} = fadd double {x}, {x}",
    ca.OP_INV: "{r} = fdiv double 1.0, {x}",
    ca.OP_LT: _test("olt double {x}, {y}"),
    ca.OP_LE: _test("ole double {x}, {y}"),
    ca.OP_EQ: _test("oeq double {x}, {y}"),
    ca.OP_NE: _test("une double {x}, {y}"),
    ca.OP_NOT: _test("oeq double {x}, 0.0"),
    ca.OP_IF_ELSE_ZERO: "{r}b = fcmp une double {x}, 0.0\n"
    "{r} = select i1 {r}b, double {y}, double 0.0",
    ca.OP_SIGN: "{r}n = fcmp olt double {x}, 0.0\n{r}m = select i1 {r}n, double -1.0, double {x}\n"
    "{r}p = fcmp ogt double {x}, 0.0\n{r} = select i1 {r}p, double 1.0, double {r}m",
}

#: c[i, j] = sum over k of a[i * ai + k * ak] * b[k, j], for WIDTH columns at a time. The last
#: group of columns overlaps the one before, so there must be at least WIDTH.
_PRODUCT = """
define void @run(double* %a, double* %b, double* %c, i64 %rows, i64 %inner, i64 %columns,
                 i64 %ai, i64 %ak) {
entry:
  %j.last = sub i64 %columns, WIDTH
  br label %cell
cell:
  %i = phi i64 [0, %entry], [%i.next, %store]
  %j = phi i64 [0, %entry], [%j.next, %store]
  %a.row = mul i64 %i, %ai
  br label %term
term:
  %k = phi i64 [0, %cell], [%k.next, %term]
  %a.at = phi i64 [%a.row, %cell], [%a.next, %term]
  %b.at = phi i64 [%j, %cell], [%b.next, %term]
  %sum = phi <WIDTH x double> [zeroinitializer, %cell], [%sum.next, %term]
  %a.pointer = getelementptr double, double* %a, i64 %a.at
  %b.pointer = getelementptr double, double* %b, i64 %b.at
  %b.group = bitcast double* %b.pointer to <WIDTH x double>*
  %a.entry = load double, double* %a.pointer
  %one = insertelement <WIDTH x double> undef, double %a.entry, i32 0
  %x = shufflevector <WIDTH x double> %one, <WIDTH x double> undef, <WIDTH x i32> zeroinitializer
  %y = load <WIDTH x double>, <WIDTH x double>* %b.group, align 8
  %xy = fmul <WIDTH x double> %x, %y
  %sum.next = fadd <WIDTH x double> %sum, %xy
  %a.next = add i64 %a.at, %ak
  %b.next = add i64 %b.at, %columns
  %k.next = add i64 %k, 1
  %more.terms = icmp ult i64 %k.next, %inner
  br i1 %more.terms, label %term, label %store
store:
  %c.row = mul i64 %i, %columns
  %c.at = add i64 %c.row, %j
  %c.pointer = getelementptr double, double* %c, i64 %c.at
  %c.group = bitcast double* %c.pointer to <WIDTH x double>*
  store <WIDTH x double> %sum.next, <WIDTH x double>* %c.group, align 8
  %j.up = add i64 %j, WIDTH
  %fits = icmp ult i64 %j.up, %j.last
  %j.on = select i1 %fits, i64 %j.up, i64 %j.last
  %wraps = icmp eq i64 %j, %j.last
  %j.next = select i1 %wraps, i64 0, i64 %j.on
  %carry = zext i1 %wraps to i64
  %i.next = add i64 %i, %carry
  %more.cells = icmp ult i64 %i.next, %rows
  br i1 %more.cells, label %cell, label %done
done:
  ret void
}
"""

#: table[row, :] = vector, where the row's number is a double.
_STORE = """
define void @run(double* %vector, double* %table, double* %row, i64 %length) {
entry:
  %number = load double, double* %row
  %i = fptosi double %number to i64
  %first = mul i64 %i, %length
  br label %copy
copy:
  %j = phi i64 [0, %entry], [%j.next, %copy]
  %at = add i64 %first, %j
  %from = getelementptr double, double* %vector, i64 %j
  %to = getelementptr double, double* %table, i64 %at
  %value = load double, double* %from
  store double %value, double* %to
  %j.next = add i64 %j, 1
  %more = icmp ult i64 %j.next, %length
  br i1 %more, label %copy, label %done
done:
  ret void
}
"""

#: The end of a program that repeats while the number at ADDRESS is not zero.
_REPEAT = """
%flag = load double, double* inttoptr (i64 ADDRESS to double*)
%again = fcmp une double %flag, 0.0
br i1 %again, label %top, label %done
done:
"""


class _Function(NamedTuple):
    """A function in executable memory, which lasts as long as its ``engine`` does."""

    engine: ExecutionEngine
    address: int


@cache
def _features() -> str:
    """Return what this processor can do, such as work on four numbers at once."""
    import llvmlite.binding as llvm

    try:
        return llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on every system
        return ""


def _engine(text: str, effort: int = 0) -> ExecutionEngine:
    """Compile an LLVM module. More effort makes quicker code, which rounds just the same."""
    import llvmlite.binding as llvm

    target = llvm.Target.from_triple(llvm.get_process_triple())
    machine = target.create_target_machine(features=_features(), opt=effort, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
    engine.finalize_object()
    return engine


def _compiled(text: str, effort: int = 0) -> _Function:
    """Return the function ``run`` of a module."""
    engine = _engine(text, effort)
    return _Function(engine, engine.get_function_address("run"))


@cache
def _product(width: int) -> _Function:
    return _compiled(_PRODUCT.replace("WIDTH", str(width)), effort=2 if width > 1 else 0)


@cache
def _store() -> _Function:
    return _compiled(_STORE)


@cache
def _can_run() -> bool:
    """Start LLVM, and tell whether machine code can run here."""
    try:
        import llvmlite.binding as llvm

        if llvm.llvm_version_info < (20,):  # later versions initialise themselves
            llvm.initialize()
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        llvm.check_jit_execution()
        _compiled("define void @run() { ret void }")
    except (ImportError, OSError, RuntimeError):
        return False
    # LLVM would end the process on a symbol that it cannot find. Windows probes large stacks.
    needed = list(_LIBRARY)
    if "windows" in llvm.get_process_triple():
        needed.append("__chkstk")
    return all(map(llvm.address_of_symbol, needed))


def _translate(function: ca.Function, name: str) -> str | None:
    """Write the tape as LLVM assembly, or return None if it has an unknown instruction."""
    pointers = [f"%in{i}" for i in range(function.n_in())]
    pointers += [f"%out{i}" for i in range(function.n_out())]
    lines = [f"define void @{name}({', '.join(f'double* {p}' for p in pointers)}) {{"]
    held: dict[int, str] = {}  # what each of the tape's registers holds now
    for k in range(function.n_instructions()):
        operation, r = function.instruction_id(k), f"%r{k}"
        sources, targets = function.instruction_input(k), function.instruction_output(k)
        if operation == ca.OP_OUTPUT:
            lines.append(f"{r} = getelementptr double, double* %out{targets[0]}, i64 {targets[1]}")
            lines.append(f"store double {held[sources[0]]}, double* {r}")
            continue
        if operation == ca.OP_CONST:
            r = "0x" + struct.pack(">d", function.instruction_constant(k)).hex()
        elif operation == ca.OP_INPUT:
            lines.append(f"{r}p = getelementptr double, double* %in{sources[0]}, i64 {sources[1]}")
            lines.append(f"{r} = load double, double* {r}p")
        elif operation in _TEMPLATES:
            lines.append(_TEMPLATES[operation].format(r=r, x=held[sources[0]], y=held[sources[-1]]))
        else:
            return None
        held[targets[0]] = r
    return "\n".join([*lines, "ret void }"])


def _call(code: _Function, arrays: Sequence[int], numbers: Sequence[int] = ()) -> str:
    kinds = ", ".join(["double*"] * len(arrays) + ["i64"] * len(numbers))
    arguments = [f"double* inttoptr (i64 {address} to double*)" for address in arrays]
    arguments += [f"i64 {number}" for number in numbers]
    return f"call void inttoptr (i64 {code.address} to void ({kinds})*)({', '.join(arguments)})"


def _row(array: np.ndarray, i: int) -> int:
    """Return the address of a matrix's row. A vector serves for every row."""
    return array.ctypes.data + (i * array.strides[0] if array.ndim == 2 else 0)


#: By the effort spent on them.
_COMPILED: defaultdict[int, weakref.WeakKeyDictionary[Routine, _Function]] = defaultdict(
    weakref.WeakKeyDictionary
)


def _compile_routines(lines: Sequence[Native], effort: int) -> bool:
    """Compile the routines that are new, and tell whether that worked. One module is quickest."""
    routines = {line.routine for line in lines if isinstance(line, Call)}
    new = {f"routine{i}": x for i, x in enumerate(routines) if x not in _COMPILED[effort]}
    texts = [_DECLARATIONS]
    for name, routine in new.items():
        text = _translate(routine.function, name)
        if text is None:
            return False
        texts.append(text)
    if new:
        engine = _engine("\n".join(texts), effort)
        for name, routine in new.items():
            code = _Function(engine, engine.get_function_address(name))
            _COMPILED[effort].setdefault(routine, code)
    return True


def _calls(line: Native, effort: int) -> list[str]:
    if isinstance(line, Call):
        code, arrays = _COMPILED[effort][line.routine], [*line.inputs, *line.outputs]
        return [_call(code, [_row(x, i) for x in arrays]) for i in range(line.count)]
    if isinstance(line, Store):
        addresses = [array.ctypes.data for array in (line.vector, line.table, line.row)]
        return [_call(_store(), addresses, [len(line.vector)])]
    left, columns = np.atleast_2d(line.left), line.right.shape[1]
    sizes = [*left.shape, columns, *(stride // left.itemsize for stride in left.strides)]
    addresses = [array.ctypes.data for array in (left, line.right, line.result)]
    width = max(width for width in (1, 4, 8) if width <= columns)
    return [_call(_product(width), addresses, sizes)]


def compile_program(
    lines: Sequence[Native], repeat_while: np.ndarray | None = None, effort: int = 0
) -> Callable[[], None] | None:
    """Return the program as one native function, or None if that cannot be done here."""
    if not (_can_run() and _compile_routines(lines, effort)):
        return None
    body = [call for line in lines for call in _calls(line, effort)]
    if repeat_while is not None:
        body.append(_REPEAT.replace("ADDRESS", str(repeat_while.ctypes.data)))
    code = _compiled("\n".join(["define void @run() {\nbr label %top\ntop:", *body, "ret void }"]))
    run = ctypes.CFUNCTYPE(None)(code.address)
    vars(run)["keep_alive"] = code, lines, repeat_while  # the code holds bare pointers
    return run
