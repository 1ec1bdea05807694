"""Formulas give NumPy's values and types, and the same bits however they run."""

import itertools
import operator

import numpy as np
import pytest
import torch

import voxaug
import voxaug.formula as F
import voxaug.transforms as T

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SHAPE = (2, 9, 61)
DTYPES = [np.dtype(code).name for code in "?BbHhIiQqefd"]
ODD = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 2.5, 1e-42, 5e-324, 1e30, -1e300, 1e308]
ODD += [np.inf, -np.inf, np.nan]

ELEMENTARY = [
    np.exp,
    np.expm1,
    np.log,
    np.log1p,
    np.log2,
    np.log10,
    np.sin,
    np.cos,
    np.tan,
    np.tanh,
]
FRACTIONAL = [np.sqrt, np.divide, *ELEMENTARY]
COMPARISONS = [np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal]
UNARY = [np.negative, np.abs, np.sign, np.floor, np.ceil, np.trunc, np.invert, np.sqrt]
UNARY += [np.isnan, np.isinf, np.isfinite]
BINARY = [np.add, np.subtract, np.multiply, np.divide, np.floor_divide, np.remainder]
BINARY += [np.minimum, np.maximum, np.bitwise_and, np.bitwise_or, np.bitwise_xor, *COMPARISONS]


def run(formula, device, image, **others):
    arrays = {key: torch.from_numpy(a).to(device) for key, a in {"image": image, **others}.items()}
    return np.asarray(T.Formulad("image", formula)(arrays)["image"].cpu())


def assert_same(result, expected, note=""):
    assert result.dtype == expected.dtype, note
    np.testing.assert_array_equal(result, np.broadcast_to(expected, result.shape), str(note))


def assert_same_bits(result, expected, note=""):
    assert_same(result, expected, note)
    numbers = result == result
    assert np.array_equal(np.signbit(result[numbers]), np.signbit(expected[numbers])), note


def array_of(dtype, random, shape=SHAPE):
    """Ordinary values, and the ends of the type's range."""
    array = (random.standard_normal(shape) * 5).astype(np.float64 if "float" in dtype else np.int64)
    array = array.astype(dtype)
    if "int" in dtype:
        array.flat[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    return array


def in_numpy(function, operands, real):
    """NumPy's result, but for the type in which small integers get a fraction."""
    values = operands[1:] if function is np.where else operands
    whole = np.result_type(False, *(value for value in values if not isinstance(value, float)))
    is_small = whole.kind != "f" and whole.itemsize <= 2
    only_numbers = not any(isinstance(value, np.ndarray) for value in values)
    has_fraction = function in FRACTIONAL or any(isinstance(value, float) for value in values)
    if (is_small or only_numbers) and has_fraction and function not in COMPARISONS:
        operands = [*operands[: -len(values)], *(np.asarray(v).astype(real) for v in values)]
    if function is np.where:  # It wraps a number around, where all else refuses it.
        np.add(*operands[1:])
    if function in ELEMENTARY:
        return function(operands[0].astype(np.float64)).astype(operands[0].dtype)
    return function(*operands)


def is_refused(function, operands):
    """What NumPy would do with a loss of bits, or with bools as if they were int8."""
    types = [getattr(operand, "dtype", type(operand)) for operand in operands[-2:]]
    kinds = {np.dtype(kind).kind for kind in types}
    mixes_signs = np.uint64 in types and any(getattr(t, "kind", "") == "i" for t in types)
    return mixes_signs or (kinds == {"b"} and function in (np.floor_divide, np.remainder))


@pytest.mark.parametrize("first", DTYPES)
def test_each_pair_of_types_gives_numpys_type_and_values(first, device):
    random = np.random.default_rng(0)
    x = array_of(first, random)
    for second in [*DTYPES, 3, 0.3, True]:
        y = array_of(second, random) if isinstance(second, str) else second
        others = {"y": y} if isinstance(second, str) else {}
        real = np.float64 if "float64" in (first, second) else np.float32
        for function in BINARY if others else UNARY + BINARY:
            operands = [x, y][: function.nin]
            formula = function(*[F.key("image"), F.key("y") if others else y][: function.nin])
            try:
                expected = (
                    None if is_refused(function, operands) else in_numpy(function, operands, real)
                )
            except TypeError:
                expected = None
            if expected is None:
                with pytest.raises(voxaug.Error):
                    run(formula, device, x, **others)
            else:
                assert_same(run(formula, device, x, **others), expected, (function, second))


def random_formula(random, arrays):
    """An expression and its value. Any part may be used again."""
    real = np.float64 if any(a.dtype == np.float64 for a in arrays.values()) else np.float32
    parts = [(F.key(key), array) for key, array in arrays.items()]
    numbers = [0, 1, 2, -3, 100, 0.5, -1.7, 1e-3]

    def pick(options):
        return options[random.integers(len(options))]

    def operand():
        return (pick(numbers),) * 2 if random.random() < 0.4 else pick(parts)

    for _ in range(random.integers(1, 40)):
        expression, value = parts[-1] if random.random() < 0.9 else pick(parts)
        kind = random.random()
        if kind < 0.1:
            name, each = pick(["min", "max"]), random.random() < 0.5
            figure = getattr(value, name)((1, 2) if each else None, keepdims=True)
            parts.append((getattr(expression, name)(channel_wise=each), figure))
            continue
        if kind < 0.2:
            dtype = pick(["float32", "float16", "int16", "int64", "bool"])
            if "int" not in dtype or (np.abs(value.astype(float)) < 2**15).all():
                parts.append((expression.astype(dtype), value.astype(dtype)))
            continue
        # In float64, the last bit of an elementary function is not NumPy's.
        is_narrow = value.dtype == np.float32 or (value.dtype == np.int16 and real is np.float32)
        function = pick([*UNARY, *BINARY * 2, *[np.where] * 5, *ELEMENTARY * is_narrow])
        operands = [(expression, value), operand(), operand()][: getattr(function, "nin", 3)]
        if function is not np.where and random.random() < 0.3:
            operands.reverse()
        expressions, values = zip(*operands, strict=True)
        try:
            if not is_refused(function, values):
                parts.append((function(*expressions), in_numpy(function, values, real)))
        except (TypeError, OverflowError):
            continue
    return parts[-1]


@pytest.mark.parametrize("seed", range(8))
def test_random_formulas_agree_with_numpy_fused_and_flushed(seed, device):
    random = np.random.default_rng(seed)
    for _ in range(40):
        types = random.choice(
            ["float32"] * 4 + ["float64", "float16", "int16", "uint8", "int64"], 3
        )
        arrays = {
            "image": array_of(types[0], random),
            "other": array_of(types[1], random),
            "mask": array_of(types[2], random, (1, *SHAPE[1:])),
        }
        expression, expected = random_formula(random, arrays)
        # Every key is read, as that counts for the type of a fraction.
        unread = F.where(False, F.key("other") == F.key("mask"), False)
        text = str(F.where(unread, expression, expression) if "float64" in types else expression)
        text = text.replace("key('image')", "x")
        result = run(text, device, **arrays)
        assert_same(result, expected, text)
        assert_same_bits(result, run(text, "cpu", **arrays), text)

        keys = list(arrays)
        steps = [
            T.Flipd(keys, 0),
            T.Formulad("image", text),
            T.SpatialCropd(keys, (4, 30), (5, 33)),
        ]
        apart = sample = {key: torch.from_numpy(array).to(device) for key, array in arrays.items()}
        for step in steps:
            apart = step(apart)
        together = T.Compose(steps)(sample)
        assert_same_bits(*(np.asarray(each["image"].cpu()) for each in (together, apart)), text)


def errors_in_ulps(result, exact):
    rounded = exact.astype(result.dtype)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(result[~finite], rounded[~finite])
    return np.abs(result[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))


def sigmoid(x):
    return F.sigmoid(x) if isinstance(x, F.Expression) else 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", [*ELEMENTARY, sigmoid])
def test_elementary_functions_are_accurate_over_the_whole_range(function, dtype, device):
    random = np.random.default_rng(1)
    any_bits = np.frombuffer(random.bytes(20_000 * np.dtype(dtype).itemsize), dtype)
    ordinary = random.standard_normal(20_000) * 10 ** random.uniform(-3, 3, 20_000)
    near_right_angles = [*np.arange(2000) * (np.pi / 2), 6381956970095103 * 2.0**797]
    x = np.concatenate([any_bits, ordinary, near_right_angles, ODD]).astype(dtype)[None]
    result = run(function, device, x)
    exact = function(x.astype(np.longdouble))
    in_double = 4 if function in (np.tan, np.tanh, np.sin, np.cos, sigmoid, np.expm1) else 1
    assert errors_in_ulps(result, exact).max() <= (0.501 if dtype is np.float32 else in_double)
    assert np.array_equal(np.signbit(result[exact == 0]), np.signbit(exact[exact == 0]))
    assert_same_bits(result, run(function, "cpu", x))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers_are_accurate_and_whole_ones_exact(dtype, device):
    random = np.random.default_rng(2)
    pairs = [
        *itertools.product(ODD, ODD),
        *zip(10 ** random.uniform(-10, 10, 9999), random.uniform(-10, 10, 9999), strict=True),
    ]
    x, y = np.ascontiguousarray(np.array(pairs, dtype).T[:, None])
    result = run("x ** key('y')", device, x, y=y)
    exact = x.astype(np.longdouble) ** y.astype(np.longdouble)
    assert errors_in_ulps(result, exact).max() <= (0.501 if dtype is np.float32 else 1)
    assert np.array_equal(np.signbit(result[exact == 0]), np.signbit(exact[exact == 0]))
    whole = np.arange(-200, 200)[None]
    assert_same(run("x ** 3", device, whole.astype(dtype)), (whole**3).astype(dtype))
    assert_same(run("x ** 9", device, whole), whole**9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_zeros_infinities_and_nan_behave_as_in_numpy(dtype, device):
    x, y = np.ascontiguousarray(np.array([*itertools.product(ODD, ODD)], dtype).T[:, None])
    for function in [*UNARY, *BINARY, np.rint]:
        if "bitwise" not in function.__name__ and function is not np.invert:
            text = str(function(*[F.key("image"), F.key("y")][: function.nin]))
            # NumPy does not say which of two zeros is the lower.
            check = assert_same if function in (np.minimum, np.maximum) else assert_same_bits
            check(run(text, device, x, y=y), function(*[x, y][: function.nin]), text)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float16", "float32", "float64"])
@pytest.mark.parametrize("each", [False, True])
def test_statistics_of_the_image_and_of_a_part(dtype, each, device):
    x = np.random.default_rng(3).uniform(0, 100, SHAPE).astype(dtype)
    axis = (1, 2) if each else None
    real = {"uint8": "float32", "int32": "float64"}.get(dtype, dtype)
    for name, options in [
        ("min", {}),
        ("max", {}),
        ("mean", {}),
        ("std", {}),
        ("std", {"ddof": 1}),
    ]:
        statistic = operator.methodcaller(name, channel_wise=each, **options)
        result = run(lambda x, statistic=statistic: statistic(x // 2), device, x)
        expected = getattr((x // 2).astype(float), name)(axis, keepdims=True, **options)
        assert result.dtype == (dtype if name in ("min", "max") else real)
        expected = np.broadcast_to(expected, SHAPE).astype(result.dtype)
        np.testing.assert_allclose(result, expected, rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_large_integers_keep_every_bit(dtype, device):
    x = np.array([[5, 7, 6], [1, 3, 2]], dtype) + (2**62 + 2**32 - 4)
    assert_same(run(lambda x: x - x.min(), device, x), x - x.min())
    assert_same(run("channel_max(x) - x", device, x), x.max(1, keepdims=True) - x)
    assert_same(run(lambda x: x == 2**62 + 2**32 + 1, device, x), x == 2**62 + 2**32 + 1)


def test_numbers_beyond_an_integer_type_compare_and_clip_but_do_not_wrap(device):
    x = np.array([[0, 3, 255]], np.uint8)
    assert run("(x > -1) & (x != 256) & (x < 300)", device, x).all()
    assert_same(run("x <= 2.99999999", device, x), x <= 2)
    assert_same(run(lambda x: x.clip(-5, 300), device, x), x)
    with pytest.raises(voxaug.Error, match="300 does not fit uint8"):
        run("x + 300", device, x)
    with pytest.raises(voxaug.Error, match="no negative powers"):
        run("x ** -1", device, x.astype(np.int8))


@pytest.mark.parametrize("text", ["10**-3", "True + True", "-True", "-7 // 2", "2**62 + 1 - 2**62"])
def test_numbers_in_text_have_pythons_arithmetic(text, device):
    x = np.ones((1, 3), np.float32)
    assert_same(run(f"x * ({text})", device, x), x * eval(text))


def test_each_array_may_need_another_type(device):
    x, a, b = np.full((1, 3), 4.0), np.full((1, 3), 3), np.full((1, 3), 5, np.uint64)
    result = run("x**-1 + (key('a') & -2) + (key('b') | uint64(x))", device, x, a=a, b=b)
    assert_same(result, np.full((1, 3), 7.25))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("like", [np.zeros_like, np.ones_like])
def test_constants_like_an_array_have_its_type(like, dtype, device):
    x = array_of(dtype, np.random.default_rng(0))
    assert_same(run(lambda x: like(x), device, x), like(x))


@pytest.mark.parametrize("shape", [(), (5,), (700, 3), (2, 0, 3), (2, 3, 2, 3, 2, 5)])
def test_any_shape_will_do(shape, device):
    x = np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)
    for formula in (lambda x: x * x - 1, lambda x: x * 2, lambda x: 7):
        result = run(formula, device, x)
        assert result.shape == shape
        np.testing.assert_array_equal(result, np.broadcast_to(formula(x), shape))
