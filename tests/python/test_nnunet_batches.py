"""The batches of voxaug's trainers, beside those of nnU-Net's own loaders."""

import itertools
import math

import numpy as np
import pytest
import scipy.stats
import torch
from batchgeneratorsv2.transforms.noise.gaussian_blur import GaussianBlurTransform, blur_dimension
from nnunetv2.training.dataloading.data_loader import nnUNetDataLoader
from nnunetv2.training.dataloading.nnunet_dataset import nnUNetDatasetNumpy
from nnunetv2.utilities.find_objects import recursive_find_trainer_class_by_name as find_trainer

import voxaug
import voxaug.transforms as T
from nnunet_project import CLASSES, REGIONS, Project, point_to
from voxaug import recipes
from voxaug.nnunet import with_voxaug

PATCHES = 1000
ROUNDING = 1e-4
THICK = {"patch": (6, 24, 20), "strides": ([1, 1, 1], [1, 2, 2], [2, 2, 2], [1, 1, 1])}
CONFIGURATIONS = {
    "3d": ("", {}),
    "2d": ("", {"patch": (20, 16)}),
    "2d, oblong": ("", {"patch": (12, 24), "masked": (True, True)}),
    "thick slices": ("", THICK),
    "regions, masked": ("", {"labels": REGIONS, "masked": (True, False, True)}),
    "ignore label": ("", {"labels": CLASSES | {"ignore": 4}}),
    "ignore label, regions, 2d": ("", {"labels": REGIONS | {"ignore": 4}, "patch": (16, 16)}),
    "cascade": ("", {"is_cascade": True}),
    "no deep supervision, npz": ("NoDeepSupervision", {"dataset_class": nnUNetDatasetNumpy}),
    "by chance": ("_probabilisticOversampling_033", {"batch_size": 1}),
    "no mirroring": ("NoMirroring", {"patch": (16, 12, 20)}),
    "no augmentation": ("NoDA", {"masked": (True, True)}),
    "DA5": ("DA5", {}),
    "DA5, 2d": ("DA5", {"patch": (20, 20)}),
    "DA5, thick, cascade": ("DA5", THICK | {"patch": (6, 20, 20), "is_cascade": True}),
}


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    point_to(tmp_path, monkeypatch)
    monkeypatch.setenv("VOXAUG_SEED", "0")
    np.random.seed(0)  # noqa: NPY002 (the peer draws from it)
    torch.manual_seed(0)
    # It would choose its method by a timing, and so round differently from run to run.
    monkeypatch.setattr(GaussianBlurTransform, "_benchmark_wrapper", staticmethod(blur_dimension))
    # It looks through all loaded libraries for each batch, which would take most of the time.
    monkeypatch.setattr(
        "nnunetv2.training.dataloading.data_loader.threadpool_limits", lambda **_: torch.no_grad()
    )


def loaders(trainer):
    trainer._set_batch_size_and_oversample()
    return trainer.get_dataloaders()


def levels_of(batch):
    return batch["target"] if isinstance(batch["target"], list) else [batch["target"]]


def layout(batch):
    arrays = [batch["data"], *levels_of(batch)]
    return set(batch), type(batch["target"]), [(type(a), a.dtype, a.shape) for a in arrays]


def features(batches):
    """Figures of each patch that between them show every step."""
    images = torch.cat([batch["data"].cpu() for batch in batches]).double()
    levels = [torch.cat(level).cpu() for level in zip(*map(levels_of, batches), strict=True)]
    first, second = images[:, :2].flatten(2).unbind(1)
    middle = (slice(None), 0, *(n // 2 for n in images.shape[2:]))
    figures = {
        "case": torch.tensor([int(name[-1]) for batch in batches for name in batch["keys"]]),
        "mean": first.mean(1),
        "spread": first.std(1),
        "lowest": first.amin(1),
        "highest": first.amax(1),
        "between channels": (first - second).std(1),
        "corner": first[:, 0],
        "middle": images[middle],
        "target in the middle": levels[0][middle],
        "agreement": (first * levels[0][:, 0].flatten(1)).mean(1),
    }
    for axis in range(1, images.ndim - 1):
        steps = images[:, 0].diff(dim=axis).flatten(1)
        figures[f"slope {axis}"] = steps.mean(1)
        figures[f"roughness {axis}"] = steps.abs().median(1).values
        figures[f"plateaus {axis}"] = (steps.abs() < ROUNDING).double().mean(1)
        figures[f"edges {axis}"] = levels[0][:, 0].double().diff(dim=axis).abs().flatten(1).mean(1)
    for channel, values in enumerate(images.flatten(2).unbind(1)):
        figures[f"zeros {channel}"] = (values.abs() < ROUNDING).double().mean(1)
    for number, level in enumerate(levels):
        for channel, values in enumerate(level.flatten(2).unbind(1)):
            figures[f"target {number}, {channel}"] = values.double().mean(1)
    return {name: values.double().numpy().round(4) for name, values in figures.items()}


def differences(ours, theirs):
    """The figures whose distributions differ, at a level of 1% for all comparisons together."""
    ours, theirs = features(ours), features(theirs)
    chances = {n: scipy.stats.ks_2samp(ours[n], theirs[n], method="asymp").pvalue for n in ours}
    least = 0.01 / (2 * len(CONFIGURATIONS) * len(chances))
    return {name: chance for name, chance in chances.items() if not chance > least}


def take(loader, project):
    return [next(loader) for _ in range(PATCHES // project.batch_size)]


@pytest.mark.parametrize(("variant", "options"), CONFIGURATIONS.values(), ids=CONFIGURATIONS)
def test_shapes_types_and_distribution(variant, options, device, tmp_path):
    kind = find_trainer(f"nnUNetTrainer{variant}")
    project = Project(**options).write(tmp_path, kind.__name__)
    trainer, peer = project.trainer(with_voxaug(kind), device), project.trainer(kind)
    for loader, their_loader in zip(loaders(trainer), loaders(peer), strict=True):
        ours, theirs = take(loader, project), take(their_loader, project)
        loader.close()
        assert layout(ours[0]) == layout(theirs[0])
        assert ours[0]["data"].device.type == device
        assert differences(ours, theirs) == {}
    assert trainer.inference_allowed_mirroring_axes == peer.inference_allowed_mirroring_axes


@pytest.mark.parametrize(
    "variant", ["NoMirroring", "NoDA", "DA5", "_probabilisticOversampling_010"]
)
def test_the_comparison_tells_other_trainers_apart(variant, tmp_path):
    project = Project(batch_size=2).write(tmp_path)
    kinds = [with_voxaug(find_trainer(f"nnUNetTrainer{name}")) for name in ("", variant)]
    assert differences(*(take(loaders(project.trainer(kind))[0], project) for kind in kinds))


def starts(step, sample, count):
    samples = [step(sample | {"_draws": None}) for _ in range(count)]
    return {tuple((one[0] if type(one) is list else one)["_draws"][0]["start"]) for one in samples}


@pytest.mark.parametrize(("initial", "final"), [(9, 6), (8, 6), (6, 6), (9, 5)])
@pytest.mark.parametrize("length", [3, 4, 6, 7, 12])
@pytest.mark.parametrize("in_foreground", [False, True])
def test_patches_start_where_nnunets_can(initial, final, length, in_foreground, tmp_path):
    project = Project().write(tmp_path)
    trainer = project.trainer()
    dataset, _ = trainer.get_tr_and_val_datasets()
    peer = nnUNetDataLoader(dataset, 1, (initial,), (final,), trainer.label_manager)
    locations = {1: np.array([[0, voxel] for voxel in range(length)])}
    theirs = {tuple(peer.get_bbox((length,), in_foreground, locations)[0]) for _ in range(150)}

    step = T.RandCropOversampledd("x", "x", initial, int(in_foreground), final_size=final)
    assert starts(step.set_random_state(0), {"x": np.ones((1, length))}, 150) == theirs


@pytest.mark.parametrize("variant", ["", "DA5"])
def test_the_recipe_alone_has_nnunets_geometry(variant, tmp_path):
    sides = (8, 20, 28, 64, 128, 192)
    for patch in [*itertools.product(sides, repeat=2), *itertools.product(sides, repeat=3)]:
        trainer = object.__new__(find_trainer(f"nnUNetTrainer{variant}"))
        trainer.configuration_manager = type("Configuration", (), {"patch_size": patch})
        trainer.local_rank, trainer.print_to_log_file = 0, lambda *_: None
        angles, _, initial, _ = trainer.configure_rotation_dummyDA_mirroring_and_inital_patch_size()
        _, crop, spatial, *_ = recipes.nnunet(
            patch, preset=variant or "default", thick_axis="nnunet", initial_patch_size="auto"
        ).transforms
        assert list(crop.spatial_size) == list(initial), patch
        assert math.isclose(spatial.rotate_range[0], angles[1])


@pytest.mark.parametrize("indexed", [False, True])
def test_the_recipe_finds_annotated_voxels_and_regions_in_a_label(indexed, device):
    label = torch.full((1, 40, 40), 4, device=device)
    label[0, 5, 5:8], label[0, 30, 10:19], label[0, 20, 30] = 0, 1, 3
    sample = {"image": label.float(), "label": label}
    sample = T.ClassesToIndicesd("label", num_classes=5)(sample) if indexed else sample
    recipe = recipes.nnunet(
        (3, 3), preset=None, foreground_share=0.5, regions=[(1, 3), 3], ignore_label=4
    )
    centres = recipe.set_random_state(0).batch([sample] * 2000)["image"][:, 0, 1, 1].int().cpu()
    anywhere, foreground = (half.bincount(minlength=5) / 1000 for half in centres.chunk(2))
    np.testing.assert_allclose(anywhere, np.array([3, 9, 0, 1, 0]) / 13, atol=0.04)
    np.testing.assert_allclose(foreground, [0, 0.45, 0, 0.55, 0], atol=0.04)
    assert anywhere[4] == foreground[4] == foreground[0] == 0

    with pytest.warns(UserWarning, match="no voxel is annotated"):
        recipe({"image": label.float(), "label": torch.full_like(label, 4)})


@pytest.mark.parametrize("preset", ["default", "DA5", None])
def test_every_recipe_is_native_and_fits_a_pipeline_file(preset):
    recipe = recipes.nnunet(
        (8, 8, 8),
        preset=preset,
        regions=[(1, 2), 2],
        ignore_label=3,
        masked_channels=[preset is not None, False],
        previous_key="guess",
        previous_labels=[1, 2],
    )
    label = np.random.default_rng(0).integers(-1, 4, (1, 12, 12, 12))
    sample = {"image": np.float32([label[0], -label[0]]), "label": label, "guess": label}
    assert "foreign" not in recipe.explain(sample)
    first, second = (
        chain.set_random_state(0).batch([sample] * 30)
        for chain in (recipe, voxaug.from_config(recipe.to_config()))
    )
    assert all(torch.equal(first[key], second[key]) for key in first)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "da5"}, "preset must be"),
        ({"preset": None, "mirror_axes": [0]}, "need a preset"),
        ({"slices": True}, "needs a 2D patch_size"),
        ({"previous_key": "guess"}, "go together"),
        ({"initial_patch_size": (9, 9)}, "initial_patch_size needs"),
        ({"initial_patch_size": (9, 7, 9)}, "initial_patch_size needs"),
        ({"preset": None, "masked_channels": [True]}, "need a preset"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(voxaug.Error, match=message):
        recipes.nnunet((8, 8, 8), **options)


def test_masks_and_locations_that_do_not_fit_are_named():
    sample = {"image": np.ones((2, 8, 8), np.float32), "label": np.ones((1, 8, 8))}
    with pytest.raises(voxaug.Error, match="masked_channels"):
        recipes.nnunet((4, 4), masked_channels=[True] * 3)(sample)
    with pytest.raises(voxaug.Error, match="a channel and 3 coordinates"):
        recipes.nnunet_locations({1: np.ones((4, 3))}, (9, 9, 9))
