"""`voxaug.nnunet.Predictor` beside nnU-Net's own, on the real images."""

import copy
import pickle
from functools import partial

import nibabel
import numpy as np
import pytest
import torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.inference.sliding_window_prediction import compute_gaussian
from nnunetv2.postprocessing.remove_connected_components import (
    remove_all_but_largest_component_from_segmentation as keep_largest,
)
from nnunetv2.preprocessing.resampling.default_resampling import resample_data_or_seg_to_shape
from nnunetv2.preprocessing.resampling.resample_torch import resample_torch_fornnunet

import voxaug
from agreement import assert_agree, leads_of
from nnunet_models import Model, resamplers
from nnunet_project import REGIONS
from voxaug.nnunet import Predictor, _preparing, _restoring, _windows

ABDOMEN, THICK = [("ct/abdomen_ct.nii.gz", "CT")], [("ct/spleen2_ct.nii.gz", "CT")]
MR = [("mr/abdomen_mr.nii.gz", "ZScore")]
SAGITTAL = [("formats/nifti/2_gre_field_mapping_PMUlog.nii", "ZScore")]
OBLIQUE = [
    (f"mr/spine_multicontrast/{name}.nii.gz", scheme)
    for name, scheme in (("T1w", "RescaleTo01"), ("T2star", "ZScore"), ("T2w", "No"))
]
COLOUR = [("mr/hippocampus/imagesTr/hippocampus_001.nii.gz", "RGBTo01")]
TORCH = resamplers("resample_torch_fornnunet")

MODELS = {
    "low resolution": Model(ABDOMEN, (7.1, 6.3, 5.7)),
    "thick": Model(THICK, (4.1, 1.9, 2.3)),
    "thick, transposed": Model(THICK, (2.2, 6.3, 2.5), transpose=(2, 0, 1)),
    "thick, linear": Model(
        THICK,
        (3.7, 2.3, 2.6),
        entries=resamplers(data={"order": 2, "order_z": 1}, probabilities={"order_z": 1}),
    ),
    "oblique, three channels": Model(OBLIQUE, (1.3, 2.1, 1.9)),
    "oblique, SimpleITK": Model(OBLIQUE[2:], (0.9, 2.1, 1.9), reader="SimpleITKIO"),
    "reoriented": Model(MR, (4.3, 5.2, 4.9), reader="NibabelIOWithReorient"),
    "sagittal, reoriented": Model(SAGITTAL, (3.3, 3.9, 2.6), reader="NibabelIOWithReorient"),
    "masked": Model(MR, (2.6, 4.4, 4.9), is_masked=True),
    "regions": Model(MR, (3.4, 4.4, 4.9), labels=REGIONS, is_masked=True, transpose=(1, 2, 0)),
    "folds and mirrors": Model(MR, (3.9, 7.1, 7.7), folds=3, mirror_axes=(0, 1, 2)),
    "2d": Model(THICK, (1.7, 1.9), (32, 48), folds=2, mirror_axes=(0, 1)),
    "cascade": Model(MR, (2.7, 4.3, 4.6), is_cascade=True, is_masked=True),
    "thick cascade": Model(THICK, (4.1, 1.9, 2.3), is_cascade=True),
    "colour, finer": Model(COLOUR, (0.83, 0.91, 0.77), mirror_axes=(2,)),
    "same spacing": Model(COLOUR, (1, 1, 1)),
    "no resampling": Model(COLOUR, (2, 2, 2), entries=resamplers("no_resampling_hack")),
    "torch": Model(MR, (4.3, 5.2, 4.9), entries=TORCH),
    "torch, thick cascade": Model(THICK, (4.1, 1.9, 2.3), is_cascade=True, entries=TORCH),
}


def written(name, root, data_dir):
    if MODELS[name].reader == "SimpleITKIO":
        pytest.importorskip("SimpleITK", minversion="2")
    return copy.copy(MODELS[name]).write(root, data_dir)


def probabilities_in(folder):
    return np.load(folder / "case.npz")["probabilities"]


@pytest.fixture(autouse=True)
def _plain_torch(monkeypatch):
    """nnU-Net's predictor makes cuDNN try its algorithms, for all later tests too."""
    monkeypatch.setenv("nnUNet_compile", "f")
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)


@pytest.mark.filterwarnings("error:.*foreign")
@pytest.mark.parametrize("name", MODELS)
def test_masks_and_probabilities_are_nnunets(name, data_dir, device, tmp_path):
    model = written(name, tmp_path, data_dir)
    theirs, ours = (model.predictor(kind, device) for kind in (nnUNetPredictor, Predictor))
    expected = model.predict(theirs, tmp_path / "theirs", save_probabilities=True)
    mask = model.predict(ours, tmp_path / "ours")

    assert mask.get_data_dtype() == expected.get_data_dtype()
    np.testing.assert_allclose(mask.affine, nibabel.load(model.files[0]).affine, atol=1e-4)
    np.testing.assert_allclose(mask.affine, expected.affine, atol=1e-4)
    # Probabilities lie in the reader's order.
    reader = theirs.plans_manager.image_reader_writer_class()
    voxels = [reader.read_seg(one.get_filename())[0][0] for one in (mask, expected)]
    probabilities = probabilities_in(tmp_path / "theirs")
    assert_agree(*voxels, leads_of(probabilities, theirs.label_manager.has_regions), 0.005)

    again = model.predict(ours, tmp_path / "again", save_probabilities=True)
    np.testing.assert_array_equal(again.dataobj, mask.dataobj)
    np.testing.assert_allclose(probabilities_in(tmp_path / "again"), probabilities, atol=0.01)
    kept, wanted = (
        pickle.loads((tmp_path / folder / "case.pkl").read_bytes())
        for folder in ("again", "theirs")
    )
    wanted.pop("class_locations", None)  # For training, and a by-product in a cascade.
    np.testing.assert_equal(kept, wanted)


@pytest.mark.parametrize("name", MODELS)
def test_the_networks_input_is_nnunets(name, data_dir, device, tmp_path):
    written_model = written(name, tmp_path, data_dir)
    model, files = written_model.predictor(Predictor)._model(), written_model.files
    previous = str(written_model.previous / "case.nii.gz") if model.is_cascade else None
    case = model.configuration.preprocessor_class(False).run_case(files, previous, *model[:3])
    expected = _preparing._with_previous(model, *case).data
    data, _ = _preparing.prepare(model, _preparing.case_from_files(model, files, previous), device)
    for channel, wanted in zip(data.cpu(), expected, strict=True):
        torch.testing.assert_close(channel, wanted, rtol=0, atol=1e-5 * wanted.abs().max())


@pytest.mark.parametrize("options", [{}, {"use_gaussian": False, "tile_step_size": 0.7}])
@pytest.mark.parametrize("name", ["folds and mirrors", "2d"])
def test_logits_have_nnunets_bits(name, options, data_dir, device, tmp_path):
    model = written(name, tmp_path, data_dir)
    data = torch.randn(1, 11, 50, 53, generator=torch.Generator().manual_seed(0))
    theirs, ours = (
        model.predictor(kind, device, **options) for kind in (nnUNetPredictor, Predictor)
    )
    for method in ("predict_sliding_window_return_logits", "predict_logits_from_preprocessed_data"):
        logits, expected = (getattr(one, method)(data) for one in (ours, theirs))
        torch.testing.assert_close(logits, expected, rtol=0, atol=0)


@pytest.mark.parametrize("patch", [(128, 128, 128), (40, 224, 192), (20, 7, 33), (512, 448)])
def test_the_gaussian_is_nnunets(patch):
    expected = compute_gaussian(patch, value_scaling_factor=10, device=torch.device("cpu"))
    assert torch.equal(_windows._gaussian(*patch), expected)


def test_arrays_in_place_of_files(data_dir, device, tmp_path):
    model = written("cascade", tmp_path, data_dir)
    predictor = model.predictor(Predictor, device, perform_everything_on_device=False)
    expected = np.asarray(model.predict(predictor, tmp_path / "files").dataobj).T
    reader = predictor.plans_manager.image_reader_writer_class()
    image, properties = reader.read_images(model.files)
    previous, _ = reader.read_seg(str(model.previous / "case.nii.gz"))

    mask = predictor.predict_single_npy_array(image.astype(">f4"), properties, previous)
    np.testing.assert_array_equal(mask, expected, strict=True)
    arguments = [image] * 2, [previous] * 2, [properties] * 2
    results = predictor.predict_from_list_of_npy_arrays(*arguments, None, save_probabilities=True)
    for mask, probabilities in results:
        np.testing.assert_array_equal(mask, expected)
        assert probabilities.shape == (4, *mask.shape)
    predictor.predict_single_npy_array(image, properties, previous, str(tmp_path / "one"))
    np.testing.assert_array_equal(nibabel.load(tmp_path / "one.nii.gz").dataobj, expected.T)
    with pytest.raises(voxaug.Error, match="is a cascade, and needs the masks of its stage low"):
        predictor.predict_single_npy_array(image, properties)
    with pytest.raises(voxaug.Error, match="previous stage's mask has the shape"):
        predictor.predict_single_npy_array(image, properties, previous[:, 1:])


@pytest.mark.parametrize(
    ("work", "changes"),
    [("preprocessing", {"seg": {"order": 3}}), ("export", {"probabilities": {"order": 3}})],
)
def test_what_voxaug_lacks_is_left_to_nnunet_and_reported(
    work, changes, data_dir, device, tmp_path
):
    model = Model(COLOUR, (1.3, 1.2, 1.4), is_cascade=True, entries=resamplers(**changes))
    theirs = model.write(tmp_path, data_dir).predictor(device=device)
    expected = model.predict(theirs, tmp_path / "theirs")
    with pytest.warns(UserWarning, match=f"the {work} is foreign"):
        mask = model.predict(model.predictor(Predictor, device), tmp_path / "ours")
    assert np.mean(np.asarray(mask.dataobj) != expected.dataobj) <= 1e-4


@pytest.mark.parametrize("as_torch", [False, True])
@pytest.mark.parametrize(
    "shape", [(10, 13, 9), (22, 26, 27), (30, 39, 18), (12, 52, 10), (7, 1, 4)]
)
def test_ties_in_a_previous_stage_fall_as_in_nnunet(shape, as_torch, device):
    label = np.random.default_rng(0).integers(4, size=(1, 20, 26, 18), dtype=np.int8)
    resample = (
        resample_torch_fornnunet if as_torch else partial(resample_data_or_seg_to_shape, order=1)
    )
    expected = resample(label, shape, [1] * 3, [1] * 3, is_seg=True)[0]
    voxels, resizing = torch.tensor(label, device=device), {"shape": shape, "as_torch": as_torch}
    channel = {"voxels": voxels + 1, "figures": [0] * 4}
    previous = resizing | {"voxels": voxels, "foreground": [0, 1, 2, 3]}
    one_hot = voxaug._core.prepare_for_nnunet([channel], resizing, previous)[1:]
    np.testing.assert_array_equal(one_hot.argmax(0).cpu(), expected)


@pytest.mark.parametrize("chosen", [1, (2, 3), [1, (2, 3)], [1, 2, 3], 4])
@pytest.mark.parametrize("background", [0, 2])
def test_postprocessing_is_nnunets(chosen, background, device):
    rng = np.random.default_rng(0)
    for density in (0.002, 0.1):  # In the first, the largest components are tied.
        mask = rng.integers(1, 4, (12, 17, 19), np.uint8) * (rng.random((12, 17, 19)) < density)
        arguments = {"labels_or_regions": chosen, "background_label": background}
        result = _restoring._postprocessed(
            torch.tensor(mask[None], device=device), [(keep_largest, arguments)]
        )
        np.testing.assert_array_equal(result, keep_largest(mask, **arguments), strict=True)


def test_a_subclass_whose_method_would_be_bypassed_is_refused():
    with pytest.raises(voxaug.Error, match="overrides _internal_maybe_mirror_and_predict"):
        type("Own", (Predictor,), {"_internal_maybe_mirror_and_predict": lambda self, x: x})
