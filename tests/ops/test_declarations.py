"""What holds for every operator, by its declaration alone."""

import ast
import inspect
import itertools
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from support import ROOT, as_tuple, assert_same_bits, tolerate_upstream

from opsbook import NotModelled, Rejected, check, ops
from opsbook.cli.parser import parse
from opsbook.files.random_inputs import blank
from opsbook.numerics.formats import bits
from opsbook.ops.params import arguments

pytestmark = tolerate_upstream
every_operator = pytest.mark.parametrize("operator", ops.OPERATORS.values(), ids=ops.OPERATORS)
SHAPE = (6, 64)


def calls(operator):
    """Drawn inputs and attributes, for every accepted combination of a dtype and the attributes' choices."""
    varied = [param for param in operator.attributes if param.choices]
    for dtype, *texts in itertools.product(operator.choices["dtype"], *(param.choices for param in varied)):
        attributes = arguments(varied, {param.name: text for param, text in zip(varied, texts, strict=True)})
        with suppress(Rejected, NotModelled), np.errstate(all="ignore"):
            blanks = [blank(SHAPE, dtype)] * len(operator.inputs)
            call = operator.prepare(blanks, attributes)
            inputs = operator.judging.draw(np.random.default_rng(0), call, [SHAPE] * len(blanks))
            operator.judging.run(*inputs, **attributes)
            yield inputs, attributes


@every_operator
def test_the_declaration_matches_the_signatures(operator):
    solve, run = (inspect.signature(function).parameters for function in (operator.function, operator.judging.run))
    assert tuple(run)[: len(operator.inputs)] == operator.inputs
    assert all(solve[name].default == run[name].default for name in solve.keys() & run.keys())
    assert {*operator.help, *operator.choices, *operator.example} <= {*solve, *run}
    assert all(param.help for param in (*operator.params, *operator.attributes))
    assert getattr(ops, operator.name).VARIANTS is operator.judging.variants


@every_operator
def test_a_plans_arguments_and_command_give_it_again(operator):
    varied = [(param.name, choice) for param in operator.params for choice in param.choices]
    plans = []
    for name, text in [*varied, ("cores", "3"), ("ub_size", "200000")]:
        with suppress(Rejected, NotModelled):
            plans.append(operator.function(**arguments(operator.params, operator.examples | {name: text})))
    assert len(plans) > 5
    for plan in plans:
        assert plan.arguments.keys() == operator.examples.keys()
        assert operator.function(**plan.arguments) == plan
        options = parse(shlex.split(operator.command(plan.arguments))[1:])
        assert operator.function(**arguments(operator.params, options.texts)) == plan


@every_operator
def test_the_variants_own_kernel_is_the_kernel(operator):
    tried = 0
    for tried, (inputs, attributes) in enumerate(calls(operator), 1):  # noqa: B007
        call = operator.prepare(inputs, attributes)
        golden = call.golden(*inputs)
        for varied, expected in zip(operator.judging.vary(call, *inputs), golden, strict=True):
            assert_same_bits(varied.value, expected)
        assert check(operator.name, inputs, golden, **attributes).passed
    assert tried >= len(operator.choices["dtype"])


@every_operator
def test_no_variant_offers_a_setting_that_the_contract_refuses(operator):
    names = {param.name for param in operator.attributes}
    for inputs, attributes in calls(operator):
        call = operator.prepare(inputs, attributes)
        for variant in operator.judging.variants.values():
            for change in variant.changes(call):
                offered = {name: value for name, value in change.settings.items() if name in names}
                assert operator.prepare(inputs, attributes | offered).outputs == call.outputs


def altered(outputs):
    return tuple((bits(y) ^ 3).view(y.dtype) for y in outputs)


@every_operator
def test_only_the_kernels_own_answer_passes(operator, monkeypatch):
    inputs, attributes = next(calls(operator))
    kind = type(operator.prepare(inputs, attributes))
    old, golden = as_tuple(operator.judging.run(*inputs, **attributes)), kind.golden
    monkeypatch.setattr(kind, "golden", lambda *call: altered(golden(*call)))
    assert not check(operator.name, inputs, old, **attributes).passed
    assert check(operator.name, inputs, altered(old), **attributes).passed


def test_a_doubled_kernel_fails_the_old_output(monkeypatch):
    g, o = np.float32([[1, 2], [3, -1]])
    old = ops.selu_grad.run(g, o)
    kernel = ops.selu_grad.kernel.selu_grad
    monkeypatch.setattr(ops.selu_grad.kernel, "selu_grad", lambda *call: 2 * kernel(*call))
    assert [check("selu_grad", [g, o], [y]).passed for y in (old, 2 * old)] == [False, True]


def test_no_tool_names_an_operator():
    package = ROOT / "src" / "opsbook"
    allowed = {package / "ops" / "__init__.py", package / "cli" / "one_operator.py"}
    allowed.add(package / "cases" / "ttk_plugin.py")  # TTK reads the names of kernels from its text
    for path in set(package.rglob("*.py")) - allowed:
        if not ops.OPERATORS.keys() & set(path.relative_to(package).parts):
            tree = ast.parse(path.read_text(encoding="utf-8"))
            for node in ast.walk(tree):  # a docstring may give an example
                if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                    node.value.value = ""
            assert not re.findall("|".join(ops.OPERATORS), ast.unparse(tree)), path


USE_RELU = """
import numpy as np
from opsbook import check, explore
from opsbook.cli import main
from opsbook.ops import relu

assert "of 253,952 bytes" in explore.panel("relu").result.value
assert main("tile relu --shape 70000 --dtype fp16 --ub-size 64".split()) == 1
assert main("golden relu --shape 64,512 --dtype fp16 --out case".split()) == 0
assert main("check relu --input case/input_0_float16.npy --output case/golden_0_float16.npy".split()) == 0
x = np.load("case/input_0_float16.npy")
y = relu.run(x, plan=relu.solve(x.shape, x.dtype))
assert np.array_equal(y, relu.reference(x))
y[-1, -1] = 9
assert "core 7 of 8" in check("relu", [x], [y]).location[0]
"""


def test_the_manuals_throwaway_operator_gets_every_tool(tmp_path):
    package = shutil.copytree(ROOT / "src" / "opsbook", tmp_path / "opsbook")
    (package / "ops" / "relu" / "tools").mkdir(parents=True)
    page = (ROOT / "book" / "contributing.md").read_text(encoding="utf-8")
    for name, code in re.findall(r"```python\n# (ops/relu/[\w/]+\.py)\n(.*?)```", page, re.DOTALL):
        (package / name).write_text(code)
    listing = package / "ops" / "__init__.py"
    listing.write_text(
        re.sub(r"(from \. import )(.*__all__ = \[)", r'\1relu, \2"relu", ', listing.read_text(), flags=re.DOTALL)
    )
    done = subprocess.run([sys.executable, "-c", USE_RELU], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
