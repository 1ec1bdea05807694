"""A record belongs to the step that made it, and a prediction goes back by geometry alone."""

import pickle
import random
import warnings

import monai
import numpy as np
import pytest
import torch
from monai.apps.detection.transforms.dictionary import FlipBoxd
from monai.data import MetaTensor

import voxaug
import voxaug.transforms as T
from parity import assert_values, moved, pair, quietly, volume

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:Compose. .* is MONAI's own")

KEYS = ["image", "label"]
OURS_AND_MONAIS = pytest.mark.parametrize("M", [T, monai.transforms], ids=["ours", "monais"])
MASK = torch.tensor([[[0.0, 0], [1, 1]]])


def in_a_worker(chain):
    """Its records carry other ids."""
    return pickle.loads(pickle.dumps(chain))


HERE_AND_IN_A_WORKER = pytest.mark.parametrize("place", [lambda chain: chain, in_a_worker])


def scan(device):
    return {"image": MetaTensor(torch.tensor([[[100.0, 200], [300, 400]]], device=device))}


@OURS_AND_MONAIS
@pytest.mark.parametrize("nearest", [True, False])
def test_a_prediction_does_not_get_the_intensities_of_its_image(M, nearest, device):
    chain = M.Compose([M.Flipd("image", 0), M.OneOf([M.NormalizeIntensityd("image")])])
    sample = chain(scan(device)) | {"pred": MASK.flip(1).to(device)}
    result = T.Invertd("pred", chain, "image", nearest_interp=nearest)(sample)["pred"]
    assert_values(result, MASK)
    assert result.applied_operations == []


def test_values_are_restored_on_request(device):
    chain = T.Compose([T.NormalizeIntensityd("image")])
    sample = chain(scan(device))
    assert_values(chain.inverse(sample)["image"], scan(device)["image"], 1e-6)
    restored = T.Invertd("image", chain, restore_values=True)(sample)["image"]
    assert_values(restored, scan(device)["image"], 1e-6)


def test_the_array_form_keeps_the_values_too(device):
    chain = T.Compose([T.NormalizeIntensity()])
    normalised = chain(scan(device)["image"])
    assert_values(T.Invert(chain)(normalised), normalised)
    assert_values(T.Invert(chain, restore_values=True)(normalised), scan(device)["image"], 1e-6)


@OURS_AND_MONAIS
def test_a_prediction_may_have_other_channels_than_a_normalised_image(M, device):
    chain = T.Compose([T.BorderPadd("image", 1), M.NormalizeIntensityd("image", channel_wise=True)])
    scores = moved(volume((3, 5, 6)), device)
    sample = chain({"image": moved(volume((4, 3, 4)), device)}) | {"pred": scores}
    assert_values(T.Invertd("pred", chain, "image")(sample)["pred"], scores[:, 1:-1, 1:-1])


def test_an_inv_func_on_a_prediction_is_told():
    chain = T.Compose([T.Lambdad(KEYS, torch.neg, inv_func=[torch.fliplr, torch.neg])])
    sample = chain(pair((2, 2))) | {"pred": MASK}
    with pytest.warns(UserWarning, match="inv_func is applied to a prediction"):
        assert_values(T.Invertd("pred", chain, "image")(sample)["pred"], MASK.fliplr())


def test_a_prediction_with_a_history_of_its_own_goes_through_an_inv_func():
    def predicted(keys):
        chain = T.Compose([T.Lambdad(keys, torch.fliplr, inv_func=torch.fliplr)])
        return T.Invertd("pred", chain, restore_values=True)({"pred": chain(data)["image"]})["pred"]

    data = pair((2, 3))
    assert_values(predicted("image"), data["image"])
    with pytest.raises(voxaug.Error, match="name the image in orig_keys"):
        predicted(KEYS)


def test_a_random_lambda_without_a_record_is_told():
    step = T.RandLambda(np.negative, prob=0.5, inv_func=np.negative, track_meta=False)
    with pytest.warns(UserWarning, match="does not say whether the step fired"):
        step.inverse(step(np.ones((1, 2))))


@HERE_AND_IN_A_WORKER
def test_no_choice_takes_the_record_of_another(place, device):
    chain = T.Compose(
        [
            T.OneOf([T.Flipd(KEYS, 0), T.Rotate90d(KEYS)]),
            T.Lambdad("image", torch.clone),
            T.OneOf([T.Flipd("image", 1), T.ShiftIntensityd("image", 0)]),
        ]
    )
    data = moved(pair((3, 4)), device)
    for seed in range(20):
        back = chain.inverse(place(chain.set_random_state(seed))(data))
        for key in KEYS:
            assert_values(back[key], data[key])


def test_a_choice_leaves_the_same_records_whether_or_not_it_fuses():
    steps = [T.Flipd(KEYS), T.OneOf([T.Flipd("image", 1)])]
    for threading in (False, True):
        result = T.Compose(steps)(pair((3, 4)), threading=threading)
        assert [len(result[key].applied_operations) for key in KEYS] == [3, 1]


def test_a_prediction_passes_over_a_choice_on_another_key(device):
    chain = T.Compose([T.Flipd(KEYS, 0), T.OneOf([T.Flipd("label", 1)])])
    sample = chain(moved(pair((2, 2)), device)) | {"pred": MASK.to(device)}
    assert_values(T.Invertd("pred", chain, "image")(sample)["pred"], MASK.flip(1))


def test_keys_that_took_different_branches_are_refused():
    choice = T.OneOf([T.Flipd(KEYS, 0), T.Flipd(KEYS, 1)]).set_random_state(0)
    results = [choice(pair((2, 3))) for _ in range(8)]
    index = lambda sample: sample["image"].applied_operations[-1]["extra_info"]["index"]
    first, second = min(results, key=index), max(results, key=index)
    with pytest.raises(voxaug.Error, match="took other steps"):
        choice.inverse({"image": first["image"], "label": second["label"]})


def test_to_tensor_keeps_the_records_before_it(device):
    chain = T.Compose([T.DivisiblePadd("image", 4), T.ToTensord("image")])
    image = moved(volume((1, 3, 3)), device)
    sample = chain({"image": image})
    assert_values(chain.inverse(sample)["image"], image)
    assert_values(T.Invertd("image", chain)(sample)["image"], image)
    arrays = T.Compose([T.DivisiblePad(4), T.ToTensor()])
    assert_values(arrays.inverse(arrays(image)), image)


@OURS_AND_MONAIS
def test_a_prediction_keeps_its_affine_through_to_tensor(M, device):
    chain = T.Compose([M.ToTensord("image"), T.Flipd("image")])
    image = moved(volume((1, 3, 3)), device)
    sample = chain({"image": image})
    assert_values(T.Invertd("image", chain)(sample)["image"].affine, image.affine, 1e-9)
    assert isinstance(T.Invertd("image", chain, to_tensor=False)(sample)["image"], np.ndarray)


def test_a_step_that_drops_the_records_is_named_as_the_cause():
    chain = T.Compose([T.DivisiblePadd("image", 4), T.ToNumpyd("image")])
    with pytest.raises(voxaug.Error, match="a plain array drops the records"):
        chain.inverse(chain({"image": volume((1, 3, 3))}))


def test_invertd_takes_plain_boxes_back(device):
    boxes = torch.tensor([[1.0, 2, 4, 7]], device=device)
    chain = T.Compose([T.ConvertBoxModed("box", "xyxy", "xywh")])
    sample = chain({"box": boxes})
    assert sample["box"].tolist() == [[1, 2, 3, 5]]
    result = T.Invertd(["pred", "box"], chain, "box")(sample | {"pred": 2 * sample["box"]})
    assert_values(result["box"], boxes)
    assert_values(result["pred"], 2 * boxes)
    assert result["box_transforms"] == []
    assert len(sample["box_transforms"]) == 1


@OURS_AND_MONAIS
@HERE_AND_IN_A_WORKER
def test_a_prediction_goes_back_through_the_steps_before_a_concatenation(place, M, device):
    scans = ["t1", "t2"]
    steps = [M.BorderPadd(scans, 1), T.Lambdad(scans, torch.clone), T.OneOf([T.Flipd(scans, 0)])]
    steps += [M.ConcatItemsd(scans, "both"), M.CopyItemsd("both", names="image")]
    chain = T.Compose([*steps, T.Rotate90d("image")])
    data = {key: moved(volume((1, 3, 4), seed=seed), device) for seed, key in enumerate(scans)}
    sample = place(chain)(data)
    with_monais_ids_reset(sample["image"])
    result = T.Invertd("pred", chain, "image")(sample | {"pred": sample["image"][1:]})["pred"]
    assert_values(result, data["t2"])
    assert_values(result.affine, data["t2"].affine, 1e-9)


def test_invertd_takes_plain_boxes_through_a_step_of_monais():
    chain = T.Compose([FlipBoxd("image", "box", "image", 0)])
    boxes = torch.tensor([[1.0, 2, 2, 4]])
    sample = chain({"image": volume((1, 5, 5)), "box": boxes})
    for _ in range(2):
        assert_values(
            T.Invertd("pred", chain, "box")(sample | {"pred": sample["box"]})["pred"], boxes
        )


class MonaisChain(monai.transforms.Compose): ...


class OwnInverse(T.Compose):
    def inverse(self, data):
        return super().inverse(data)


@pytest.mark.parametrize("kind", [MonaisChain, OwnInverse])
def test_a_subclass_of_a_chain_restores_no_values_either(kind, device):
    chain = kind([T.NormalizeIntensityd("image"), T.Flipd("image", 0)])
    sample = chain(scan(device)) | {"pred": MASK.to(device)}
    assert_values(T.Invertd("pred", chain, "image")(sample)["pred"], MASK.flip(1))


def test_a_new_step_at_the_address_of_an_old_one_is_not_taken_for_it():
    def chain():
        return T.Compose([T.SpatialPad(5), T.Flip(0), T.SpatialPad(8), T.Flip(1)])

    image = volume((1, 3, 4))
    for _ in range(50):
        result = chain()(image)
        assert_values(chain().inverse(result), image)


def test_a_choice_takes_its_record_from_an_array_that_it_could_not_read():
    chain = T.OneOf([monai.transforms.Flipd("image", 0)])
    spectrum = MetaTensor(torch.ones(1, 2, dtype=torch.complex64, requires_grad=True))
    back = chain.inverse(chain({"image": volume((1, 2)), "spectrum": spectrum}))
    assert back["spectrum"].applied_operations == []
    assert back["spectrum"].requires_grad


def test_an_inverse_leaves_alone_the_keys_that_no_step_names():
    chain = T.Compose([T.Flipd("image")])
    sample = chain({"image": volume((1, 3, 4))})
    sample["pred"] = sample["image"] + 1
    assert chain.inverse(sample)["pred"] is sample["pred"]


@pytest.mark.parametrize(
    "step",
    [
        T.Rand2DElasticd("image", (2, 2), (1, 2), prob=1),
        T.Lambdad("image", lambda image: image[:, 1:]),
        T.RandSpatialCropSamplesd("image", 3, num_samples=1),
    ],
)
def test_a_move_without_an_inverse_is_told(step):
    chain = T.Compose([step, T.Flipd("image")])
    with pytest.warns(UserWarning, match="has no inverse, so any voxels"):
        chain.inverse(chain({"image": volume((1, 6, 6))}))


def test_a_later_step_that_stands_in_the_way_is_told():
    pad, crop = T.BorderPad(1), T.CenterSpatialCrop(4)
    with pytest.warns(UserWarning, match="CenterSpatialCrop came later and has not been undone"):
        pad.inverse(crop(pad(volume((1, 4, 4)))))


def test_a_step_prefers_its_own_record_to_one_of_its_kind():
    first, second = T.Flip(0), T.Flip(1)
    image = volume((1, 3, 4))
    assert_values(quietly(first.inverse, second(first(image))), image.flip(2))


class Roll(monai.transforms.MapTransform, monai.transforms.InvertibleTransform):
    """A user's step, which has an inverse and leaves no record."""

    def __call__(self, data, shift=1):
        return data | {key: data[key].roll(shift, 1) for key in self.key_iterator(data)}

    def inverse(self, data):
        return self(data, -1)


def lossless_step(rng, depth):
    keys = rng.choice([KEYS, KEYS, ["image"], ["label"]])
    M = rng.choice([T, T, monai.transforms])
    leaves = [
        lambda: M.Flipd(keys, rng.randrange(3)),
        lambda: M.RandFlipd(keys, 0.5, rng.randrange(3)),
        lambda: M.Rotate90d(keys, rng.randint(1, 3), rng.sample(range(3), 2)),
        lambda: M.RandRotate90d(keys, 0.5),
        lambda: M.BorderPadd(keys, [rng.randrange(2) for _ in range(6)]),
        lambda: M.DivisiblePadd(keys, 2),
        lambda: T.Orientationd(keys, rng.choice(["RAS", "SLP", "PIR"])),
        lambda: T.RandAxisFlipd(keys, 0.5),
        lambda: T.RandLambdad(keys, torch.neg, torch.neg, prob=0.5),
        lambda: T.Lambdad(keys, torch.clone),
        lambda: T.ShiftIntensityd(keys, 0),
        lambda: T.Identityd(keys),
        lambda: Roll(keys),
    ]
    if depth == 0 or rng.random() < 0.55:
        return rng.choice(leaves)()
    steps = [lossless_step(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    chains = [
        lambda: M.OneOf(steps),
        lambda: M.RandomOrder(steps),
        lambda: M.SomeOf(steps, num_transforms=(0, len(steps)), replace=rng.random() < 0.5),
        lambda: M.Compose(steps),
    ]
    return rng.choice(chains)()


@HERE_AND_IN_A_WORKER
def test_random_lossless_chains_give_their_input_back(place, device):
    warnings.filterwarnings(
        "ignore", ".*different grids"
    )  # Steps on one key move it off the other.
    data = moved({key: volume((1, 3, 4, 5), seed=seed) for seed, key in enumerate(KEYS)}, device)
    for seed in range(150):
        rng = random.Random(seed)
        steps = [lossless_step(rng, depth=3) for _ in range(rng.randint(2, 5))]
        chain = T.Compose([*steps, T.Flipd(KEYS)]).set_random_state(seed)
        sample = place(chain)(moved(data, device))
        if place is in_a_worker:  # MONAI's steps take a copy's records only without their ids.
            sample = {key: with_monais_ids_reset(value) for key, value in sample.items()}
        back = chain.inverse(moved(sample, device))
        predicted = T.Invertd(KEYS, chain, restore_values=True)(sample)
        for key in KEYS:
            for result in (back[key], predicted[key]):
                assert_values(result, data[key], where=f"seed {seed}, {key}")
                assert_values(result.affine, data[key].affine, 1e-6, f"seed {seed}, {key}")
                assert result.applied_operations == [], seed


def with_monais_ids_reset(array):
    for record in array.applied_operations:
        if "step" not in record:
            record.update(monai.transforms.utils.reset_ops_id(record))
    return array
