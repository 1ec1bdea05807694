import copy
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import monai
import numpy as np
import pytest
import torch

import chains
import voxaug
import voxaug.transforms as T
from parity import assert_same, assert_values, check, labels, moved, quietly, volume

KEYS = chains.KEYS
M = monai.transforms


def case(seed=0):
    return {
        "image": volume((2, 12, 12, 9), seed=seed),
        "label": labels((1, 12, 12, 9), seed=seed).float(),
        "name": f"case {seed}",
        "age": seed,
    }


def steps(module):
    return [
        module.SpatialPadd(KEYS, 11),
        module.RandCropByPosNegLabeld(KEYS, "label", 6, num_samples=3),
        module.RandFlipd(KEYS, 0.5, 0),
        module.RandRotate90d(KEYS, 0.5),
        module.RandScaleIntensityd("image", 0.2, prob=0.5),
    ]


def halve(sample):
    return sample | {"image": sample["image"] / 2}


def collated_one_by_one(chain, cases):
    return monai.data.list_data_collate([chain(sample) for sample in cases])


@pytest.mark.parametrize("position", range(6))
@pytest.mark.parametrize(
    "foreign",
    [
        lambda: halve,
        lambda: M.RandAdjustContrastd("image", 0.7),
        lambda: M.OneOf([M.Flipd(KEYS, 1), M.Flipd(KEYS, 2)]),
    ],
)
def test_a_foreign_step_works_at_any_place(position, foreign, device, tracking):
    def make(module):
        return module.Compose([*steps(module)[:position], foreign(), *steps(module)[position:]])

    check(make, case(), device, seeds=[0, 1], inexact=["image"])
    cases = [moved(case(seed), device) for seed in range(3)]
    assert_same(
        make(T).set_random_state(2).batch(cases),
        collated_one_by_one(make(T).set_random_state(2), cases),
    )


def test_ours_work_in_monais_compose(device, tracking):
    check(lambda module: M.Compose(steps(module)), case(), device, seeds=[0, 1], calls=2)
    check(lambda module: M.Compose([module.Compose(steps(module)), halve]), case(), device)


def test_ours_follow_monais_lazy_steps():
    check(lambda module: M.Compose([M.Flipd(KEYS, 0), module.Rotate90d(KEYS)]), case(), "cpu")
    for chain in (
        M.Compose([M.Flipd(KEYS, 0), T.Flipd(KEYS, 0)], lazy=True),
        T.Compose([M.Flipd(KEYS, 0, lazy=True), T.Flipd(KEYS, 0)], lazy=None),
    ):
        assert_values(chain(case())["label"], case()["label"])


def test_nested_chains_are_seeded_as_monais(device):
    def make(module):
        pad, crop, *rest = steps(module)
        return module.Compose(
            [module.Compose([pad]), crop, module.Compose([rest[0], module.Compose(rest[1:])])]
        )

    check(make, case(), device, seeds=[0, 1], calls=2)
    assert len(make(T)) == 5


def test_patches_of_patches_are_nested(device):
    def make(module):
        crop = lambda size: module.RandCropByPosNegLabeld(KEYS, "label", size, num_samples=2)
        return module.Compose([crop(8), crop(4), module.RandFlipd(KEYS, 0.5)], map_items=2)

    check(make, case(), device)


@pytest.mark.parametrize("container", [list, tuple])
def test_each_sample_of_a_list_is_transformed(container):
    check(lambda module: module.Compose(steps(module)[2:]), container([case(0), case(1)]), "cpu")


def test_map_items_and_unpack_items():
    assert T.Compose([len], map_items=False)([1, 2, 3]) == 3
    assert T.Compose([lambda a, b: a - b], map_items=False, unpack_items=True)((5, 3)) == 2


@pytest.mark.parametrize("shared", ["transform", "generator"])
@pytest.mark.parametrize("middle", [[], [halve]])
def test_a_batch_keeps_the_order_of_shared_draws(shared, middle):
    def make(module):
        first = module.RandShiftIntensityd("image", 1.0, prob=0.7).set_random_state(0)
        second = (
            first if shared == "transform" else module.RandScaleIntensityd("image", 1.0, prob=0.7)
        )
        chain = module.Compose([first, *middle, second]).set_random_state(0)
        if shared == "generator":
            state = np.random.RandomState(3)
            for step in (first, second):
                step.set_random_state(state=state)
        return chain

    cases = [case(seed) for seed in range(5)]
    assert_same(make(T).batch(cases), collated_one_by_one(make(M), cases))


def test_a_batch_collates_whatever_samples_carry(device, tracking):
    extras = {
        "flag": True,
        "weight": 0.5,
        "box": np.arange(4),
        "pair": (1, 2.0),
        "info": {"site": "a", "dose": np.float32(2)},
        "other": torch.ones(2),
        7: "seven",
    }
    cases = [moved(case(seed) | extras, device) for seed in range(2)]
    chain = T.Compose(steps(T))
    assert_same(
        chain.set_random_state(0).batch(cases),
        collated_one_by_one(chain.set_random_state(0), cases),
    )


def test_a_batch_of_arrays(device, tracking):
    images = [moved(volume((1, 4, 4), np.int16, seed), device) for seed in range(4)]
    chain = T.Compose([T.RandFlip(0.5), T.RandShiftIntensity(9, prob=0.5)])
    assert_same(
        chain.set_random_state(0).batch(images),
        collated_one_by_one(chain.set_random_state(0), images),
    )


def test_a_batch_promotes_where_only_some_patches_became_floats(device):
    cases = [{"image": moved(volume((1, 4, 4), np.int16, seed), device)} for seed in range(6)]
    chain = T.Compose([T.RandScaleIntensityd("image", 0.5, prob=0.5)])
    assert_same(
        chain.set_random_state(0).batch(cases),
        collated_one_by_one(chain.set_random_state(0), cases),
    )


def test_a_batch_of_differing_shapes_is_refused():
    with pytest.raises(voxaug.Error, match=r"shape \(1, 2, 2\) .* shape \(1, 2, 3\) .* 'image'"):
        T.Compose([T.Flipd("image")]).batch([{"image": torch.ones(1, 2, size)} for size in (2, 3)])


def random_step(rng):
    """A function from a module to one of its transforms, with arguments drawn once."""
    axes = rng.permutation(3)[:2].tolist()
    size = rng.integers(3, 13, 3).tolist()
    mode = str(rng.choice(["constant", "edge", "wrap", "symmetric"]))
    channel_wise = bool(rng.integers(2))
    pixdim = rng.uniform(0.9, 2.2, 3).tolist()
    choices = [
        lambda m: m.RandFlipd(KEYS, 0.7, axes),
        lambda m: m.RandRotate90d(KEYS, 0.7, spatial_axes=axes),
        lambda m: m.SpatialCropd(KEYS, roi_center=1, roi_size=size),
        lambda m: m.SpatialPadd(KEYS, size, mode=mode),
        lambda m: m.ScaleIntensityRanged("image", -80, 90, -90, 70, clip=True),
        lambda m: m.RandShiftIntensityd("image", 9, prob=0.7, channel_wise=channel_wise),
        lambda m: m.RandScaleIntensityd("image", 0.3, prob=0.7, channel_wise=channel_wise),
        lambda m: m.CastToTyped(KEYS, [np.float64, np.int16]),
        lambda m: m.Orientationd(KEYS, "LSA"),
        lambda m: m.Spacingd(KEYS, pixdim, mode=["bilinear", "nearest"]),
        lambda m: m.RandCropByPosNegLabeld(KEYS, "label", size, allow_smaller=True),
    ]
    return choices[rng.integers(len(choices))]


@pytest.mark.filterwarnings("ignore:.*every patch is centred")
@pytest.mark.parametrize("seed", range(60))
def test_a_random_chain_equals_its_steps_one_by_one_and_monai(seed, device):
    rng = np.random.default_rng(seed)
    makers = [random_step(rng) for _ in range(rng.integers(3, 10))]
    make = lambda module: module.Compose([maker(module) for maker in makers], map_items=9)
    fused = check(make, case(seed), device, seeds=[seed], inexact=["image"], dtypes=False)
    flushed = M.Compose([maker(T) for maker in makers], map_items=9).set_random_state(seed)
    assert_same(fused, flushed(moved(case(seed), device)))


def test_a_btcv_batch_fuses_into_one_launch(device):
    indexed = T.FgBgToIndicesd("label")(moved(case(), device))
    crop = T.RandCropByPosNegLabeld(
        KEYS,
        "label",
        6,
        num_samples=4,
        fg_indices_key="label_fg_indices",
        bg_indices_key="label_bg_indices",
    )
    *lines, last = T.Compose([crop, *chains.btcv_augmentation(T)]).explain(indexed).splitlines()
    assert [line.split(": ")[1] for line in lines] == ["fused"] * 6
    assert last == "  -> written out; launches: 1, waits for the GPU: 0"


def test_explain_names_flushes_and_foreign_steps_and_uses_no_draws():
    def make():
        first = [T.ScaleIntensityRanged("image", 0, 9), T.Spacingd(KEYS, 1.0), halve]
        return T.Compose([*first, *steps(T)[1:3]]).set_random_state(0)

    chain = make()
    assert chain.explain(case()).splitlines() == [
        "ScaleIntensityRanged: fused",
        "Spacingd: flushes 1 array",
        "  -> written out; launches: 2, waits for the GPU: 0",
        "halve: foreign",
        "RandCropByPosNegLabeld: reads values",
        "RandFlipd: fused",
        "  -> written out; launches: 3, waits for the GPU: 0",  # Two masks, and the patches.
    ]
    assert_same(chain(case()), make()(case()))


def test_set_determinism_seeds_a_new_chain():
    monai.utils.set_determinism(11)
    assert_same(T.Compose(steps(T))(case()), M.Compose(steps(M))(case()))


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda chain: pickle.loads(pickle.dumps(chain))]
)
def test_a_copy_carries_on_with_the_same_draws(duplicate):
    chain = T.Compose(steps(T)).set_random_state(0)
    chain.transforms[2].set_random_state(state=np.random.RandomState(4))
    chain(case())
    twin = duplicate(chain)
    for _ in range(3):
        assert_same(twin(case()), chain(case()))


def test_the_generator_is_a_random_state():
    def make(module):
        step = module.RandShiftIntensity(1.0, prob=1).set_random_state(3)
        return lambda image: [step(image), step.R.rand(), step(image), step(image, randomize=False)]

    check(make, volume((1, 2, 2)), "cpu")


def test_randomize_draws_for_later_calls():
    def make(module):
        step = module.RandRotate90(0.8).set_random_state(1)
        return lambda image: [
            step.randomize() or step(image.clone(), randomize=False) for _ in range(5)
        ]

    check(make, volume((1, 2, 3)), "cpu")


def test_setting_an_argument_takes_effect_in_a_chain():
    flip = T.RandFlipd("image", prob=0.0)
    chain = T.Compose([T.Compose([flip])])
    assert_values(chain(case())["image"], case()["image"])
    flip.prob = 1.0
    assert_values(chain(case())["image"], case()["image"].flip(1, 2, 3))
    with pytest.raises(voxaug.Error, match="prob: expected a number"):
        flip.prob = "always"
    assert flip.prob == 1.0


def test_a_subclass_gets_its_own_call():
    class Counting(T.Flipd):
        def __init__(self):
            super().__init__("image")
            self.calls = 0

        def __call__(self, data):
            self.calls += 1
            return super().__call__(data)

    step = Counting()
    assert_values(T.Compose([step, T.Flipd("image")]).batch([case()])["image"][0], case()["image"])
    assert step.calls == 1


def test_keys_may_be_missing_or_not_strings():
    data = {0: volume((1, 3, 4)), "0 ": "text", (1, 2): volume((1, 3, 4))}
    check(
        lambda module: module.Compose(
            [module.RandFlipd([0, (1, 2), "absent"], 1.0, allow_missing_keys=True)]
        ),
        data,
        "cpu",
    )
    with pytest.raises(KeyError, match="Flipd: the sample has no key 'absent'"):
        T.Flipd("absent")(data)


def test_one_chain_serves_several_threads(device):
    chain = T.Compose(
        [
            T.ScaleIntensityRanged("image", 0, 2),
            T.Spacingd(KEYS, 0.7),
            T.CropForegroundd(KEYS, "label"),
        ]
    )
    cases = [moved(case(seed), device) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(chain, cases)), [chain(sample) for sample in cases])


def test_results_do_not_depend_on_the_thread_count():
    chain, image = T.Compose([T.Spacing(0.8), T.Rotate90(1, (0, 2))]), volume((2, 50, 40, 30))
    before = voxaug._core.num_threads()
    results = [voxaug.set_num_threads(count) or chain(image) for count in (1, 5, before)]
    assert_same(results[0], results[1])


def test_other_names_are_monais():
    assert {"Compose", "RandFlipd", "RandFlipD", "RandFlipDict", "LoadImage"} <= T.NATIVE
    assert "DetectEnvelope" not in T.NATIVE
    assert T.DetectEnvelope is M.DetectEnvelope
    assert not hasattr(T, "NoSuchTransform")


def spelled(default):
    """Evens out the several names of one default."""
    name = getattr(default, "__name__", default)
    return {torch.float32: "float32", torch.float64: "float64", "trilinear": "bilinear"}.get(
        name, name
    )


@pytest.mark.parametrize(
    "name",
    sorted(name for name in T.NATIVE if hasattr(M, name) and not name.endswith(("D", "Dict"))),
)
def test_signatures_and_traits_are_monais(name):
    ours, theirs = getattr(T, name), getattr(M, name)
    assert ours is not theirs
    assert ours.__doc__
    named = [
        p
        for p in quietly(inspect.signature, theirs).parameters.values()
        if p.kind == p.POSITIONAL_OR_KEYWORD
    ]
    for our, their in zip(
        list(inspect.signature(ours).parameters.values())[: len(named)], named, strict=True
    ):
        assert our.name == their.name
        assert their.default is their.empty or spelled(our.default) == spelled(their.default)
    assert issubclass(ours, M.Transform)
    for trait in (
        M.MapTransform,
        M.Randomizable,
        M.RandomizableTransform,
        M.InvertibleTransform,
        M.MultiSampleTrait,
    ):
        assert issubclass(ours, trait) == issubclass(theirs, trait), trait
