"""LoadImage on the formats other than NIfTI, against MONAI's readers."""

import pickle

import monai
import numpy as np
import pytest
import SimpleITK
import tifffile
from monai.data import ITKReader, NibabelReader, NrrdReader, NumpyReader, PILReader, PydicomReader
from PIL import Image

import itk
import voxaug
import voxaug.transforms as T
from dicom_files import write_series
from file_checks import ROTATED, noise
from parity import assert_values, quietly

pytestmark = pytest.mark.usefixtures("itk_formats", "kept_locale")

SHARED_ENTRIES = ["original_affine", "spatial_shape", "original_channel_dim", "spacing", "space"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    for suffix in (".nrrd", ".nhdr", ".mha", ".mhd", ".nii.gz"):
        voxaug.save(folder / f"volume{suffix}", noise(), ROTATED.astype("f4"))
    voxaug.save(folder / "plane.mha", noise((5, 6)), [[0, 2, 7], [3, 0, 8], [0, 0, 1]])
    for name, shape, vectors in [
        ("vectors.nhdr", (7, 6, 5, 2), True),
        ("vectors.mha", (7, 6, 5, 2), True),
        ("colours.mha", (6, 5, 3), True),
        ("time.mha", (2, 7, 6, 5), False),
    ]:
        image = SimpleITK.GetImageFromArray(noise(shape, "f4"), isVector=vectors)
        SimpleITK.WriteImage(image, folder / name)
    colours = Image.fromarray(noise((6, 5, 3), "u1"))
    for name, mode in [("grey", "L"), ("colours", "RGB"), ("palette", "P")]:
        colours.convert(mode).save(folder / f"{name}.png")
        colours.convert(mode).save(folder / f"{name}.tif", dpi=(127, 254))
        colours.convert(mode).save(folder / f"{name}.bmp")
    colours.convert("L").save(folder / "grey.jpg")
    colours.save(folder / "colours.jpeg", dpi=(127, 254), subsampling=0)
    SimpleITK.WriteImage(SimpleITK.ReadImage(folder / "volume.mha"), folder / "volume.vtk")
    np.save(folder / "array.npy", noise((2, 5, 6, 7)))
    np.savez(folder / "arrays.npz", a=noise(), b=noise(dtype="f4", seed=1), c=noise(seed=2))
    tifffile.imwrite(folder / "stack.tiff", noise((7, 6, 5), "u2"))
    (folder / "series").mkdir()
    elements = {"PixelSpacing": [0.5, 2], "RescaleSlope": 2, "RescaleIntercept": -1024}
    write_series(folder / "series", noise(), [(1, 2, -3 * k) for k in range(7)], **elements)
    return folder


def assert_agrees(ours, theirs, tolerance=1e-9):
    assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype)
    assert_values(ours, theirs)
    if not hasattr(theirs, "meta"):
        return
    assert ours.spatial_ndim == theirs.spatial_ndim
    assert_values(ours.affine, theirs.affine, tolerance)
    for name in set(SHARED_ENTRIES) & set(theirs.meta):
        is_real = name.endswith(("affine", "spacing"))
        # ITK has a spacing for time too.
        expected = theirs.meta[name][:3] if name == "spacing" else theirs.meta[name]
        assert_values(ours.meta[name], expected, tolerance * is_real, name)


def check(path, tolerance=1e-9, **options):
    ours = (load := T.LoadImage(**options))(path)
    assert load._twin is None
    theirs = quietly(quietly(monai.transforms.LoadImage, **options), path)
    assert_agrees(ours, theirs, tolerance)
    return ours, theirs


@pytest.mark.parametrize(
    "name",
    [
        "volume.nrrd",
        "volume.nhdr",
        "volume.mha",
        "volume.mhd",
        "plane.mha",
        "vectors.nhdr",
        "vectors.mha",
        "colours.mha",
        "time.mha",
        "grey.png",
        "colours.png",
        "palette.png",
        "grey.tif",
        "colours.tif",
        "stack.tiff",
        "grey.jpg",
        "colours.jpeg",
        "colours.bmp",
        "volume.vtk",
        "series",
        "series/1.dcm",
    ],
)
@pytest.mark.parametrize("options", [{}, {"ensure_channel_first": True}, {"reader": "ITKReader"}])
def test_every_format_loads_as_in_monai(name, options, files):
    ours, _ = check(files / name, **options)
    assert ours.is_contiguous()


@pytest.mark.parametrize(
    "name",
    [
        "formats/nrrd/breast1_image.nrrd",
        "formats/meta/fixed.mhd",
        "formats/dicom/CT_small.dcm",
        "formats/dicom/ge_epi_series",
        "nuclei/image.tif",
    ],
)
def test_real_files_load_as_in_monai(name, data_dir, tracking):
    check(data_dir / name, ensure_channel_first=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("volume.nrrd", {"reader": NrrdReader}),
        ("volume.nrrd", {"reader": "nibabelreader"}),
        ("volume.mha", {"reader": "monai.data.ITKReader", "dtype": None}),
        ("volume.mha", {"reader": ITKReader(affine_lps_to_ras=False)}),
        ("volume.mha", {"reader": ITKReader(channel_dim=2), "ensure_channel_first": True}),
        ("plane.mha", {"reader": ["ITKReader"], "affine_lps_to_ras": False}),
        ("grey.png", {"reader": PILReader(), "dtype": np.uint8}),
        ("grey.tif", {"reader": "PILReader"}),
        ("palette.tif", {"reader": "PILReader"}),
        ("grey.bmp", {}),
        ("palette.bmp", {}),
        ("array.npy", {}),
        ("array.npy", {"ensure_channel_first": True}),
        ("array.npy", {"reader": NumpyReader(channel_dim=0, mmap_mode="r")}),
        ("arrays.npz", {}),
        ("arrays.npz", {"npz_keys": ["c", "a"], "dtype": None}),
        ("arrays.npz", {"reader": NumpyReader("b")}),
        ("arrays.npz", {"reader": NumpyReader(channel_dim=-1), "ensure_channel_first": True}),
        ("volume.nii.gz", {"reader": NibabelReader(as_closest_canonical=True, mmap=False)}),
        ("volume.nii.gz", {"as_closest_canonical": True, "mmap": False}),
        ("volume.nrrd", {"reader": ITKReader(pixel_type=itk.F)}),
        ("volume.mha", {"reader": "ITKReader", "pixel_type": itk.UC, "dtype": None}),
        ("series", {"reader": "PydicomReader"}),
        ("series/1.dcm", {"reader": PydicomReader()}),
    ],
)
def test_readers_and_their_settings(name, options, files):
    check(files / name, **options)


def test_nifti_as_itk_reads_it(files):
    # ITK makes the float32 axes exactly perpendicular.
    check(files / "volume.nii.gz", tolerance=1e-6, reader="ITKReader")


def test_a_vector_nifti_as_itk_reads_it(tmp_path):
    image = SimpleITK.GetImageFromArray(noise((4, 3, 2, 2), "f4"), isVector=True)
    SimpleITK.WriteImage(image, tmp_path / "a.nii")
    ours, _ = check(tmp_path / "a.nii", reader="ITKReader", ensure_channel_first=True)
    assert ours.shape == (2, 2, 3, 4)


def test_channels_may_differ_in_the_last_digits_of_their_directions(tmp_path):
    affine = np.eye(4)
    for name, error in [("a.mha", 0), ("b.mha", 2e-8), ("c.mha", 1e-3)]:
        affine[0, 1] = error
        voxaug.save(tmp_path / name, noise(), affine)
    assert T.LoadImage()([tmp_path / "a.mha", tmp_path / "b.mha"]).shape == (2, 5, 6, 7)
    with pytest.raises(ValueError, match=r"c\.mha has the affine"):
        T.LoadImage()([tmp_path / "a.mha", tmp_path / "c.mha"])


def test_a_setting_that_does_not_apply_to_a_file_is_told(files):
    with pytest.warns(UserWarning, match="as_closest_canonical applies to .* not to .*mha"):
        T.LoadImage(as_closest_canonical=True)(files / "volume.mha")


def test_a_converter_and_a_registered_reader_work_as_in_monai(files):
    class Doubling(PILReader):
        def get_data(self, img):
            array, meta = super().get_data(img)
            return 2.0 * array, meta

    def results(M):
        registered = M.LoadImage()
        registered.register(Doubling())
        grey = M.LoadImage("PILReader", converter=lambda picture: picture.convert("L"))
        return [
            load(files / "colours.jpeg") for load in (grey, M.LoadImage(Doubling()), registered)
        ]

    for ours, theirs in zip(results(T), quietly(results, monai.transforms), strict=True):
        assert_agrees(ours, theirs)


def test_a_batch_reads_its_files_together_and_names_a_bad_one(files):
    names = ["grey.jpg", "grey.png", "grey.jpg", "grey.bmp"]
    chain = T.Compose([T.LoadImaged("image", ensure_channel_first=True), T.Flipd("image", 0)])
    samples = [{"image": files / name} for name in names]
    assert_values(chain.batch(samples)["image"], np.stack([chain(one)["image"] for one in samples]))
    with pytest.raises(FileNotFoundError, match=r"key 'image'.*gone\.png"):
        chain.batch([*samples, {"image": files / "gone.png"}])


@pytest.mark.parametrize("name", ["grey.png", "colours.png", "volume.mha", "series/1.dcm"])
def test_a_list_of_files_gives_channels(name, files):
    check([files / name] * 2, ensure_channel_first=True)


@pytest.mark.parametrize("name", ["plane.mha", "colours.png", "series"])
@pytest.mark.parametrize("lps", [False, True])
def test_geometry_carries_through_a_chain(name, lps, files):
    def run(M):
        options = {"reader": "ITKReader", "affine_lps_to_ras": False} if lps else {}
        steps = [
            M.LoadImaged("image", ensure_channel_first=True, **options),
            M.Orientationd("image", "RAS" if name == "series" else "RA"),
            M.CenterSpatialCropd("image", 3),
        ]
        return M.Compose(steps)({"image": files / name})["image"]

    assert_agrees(run(T), quietly(run, monai.transforms))


def test_reversed_axes_keep_their_place_in_the_world(files):
    for name, options in [
        ("colours.png", {"reader": PILReader(reverse_indexing=False)}),
        ("vectors.mha", {"reader": ITKReader(reverse_indexing=True)}),
        ("volume.nrrd", {"reader": NrrdReader(index_order="C")}),
        ("volume.mha", {"reader": "ITKReader", "reverse_indexing": True}),
    ]:
        ours = T.LoadImage(**options)(files / name)
        theirs = quietly(quietly(monai.transforms.LoadImage, **options), files / name)
        assert_values(ours, theirs)
    # MONAI leaves the affine of the other order.
    assert_values(ours.affine, theirs.affine[:, [2, 1, 0, 3]], 1e-12)


def test_tags_and_fields_are_metadata(files, tmp_path):
    ours, theirs = check(files / "series/1.dcm")
    tags = lambda image: {name: value for name, value in image.meta.items() if "|" in name}
    assert tags(ours) == tags(theirs)
    assert not tags(T.LoadImage()(files / "series"))
    assert T.LoadImage(series_meta=True)(files / "series").meta["0020|0013"].strip() == "7"

    ours, theirs = check(files / "palette.png")
    for name in ("format", "mode", "width", "height"):
        assert ours.meta[name] == theirs.meta[name]

    image = SimpleITK.GetImageFromArray(noise())
    image.SetMetaData("Segment0_Name", "left kidney")
    for name in ("a.seg.nrrd", "a.mha"):
        SimpleITK.WriteImage(image, tmp_path / name)
        assert T.LoadImage()(tmp_path / name).meta["Segment0_Name"] == "left kidney"


def test_series_name_takes_the_names_that_monai_needs(files, tmp_path):
    for k in range(2):
        series = {"SeriesInstanceUID": f"1.2.{k}", "SeriesNumber": 4, "SeriesDate": "20200102"}
        names = [f"{k}{z}" for z in range(7)]
        write_series(tmp_path, noise(seed=k), names=names, SliceThickness=1.5, **series)
    finder = itk.GDCMSeriesFileNames.New()
    finder.SetUseSeriesDetails(True)
    finder.AddSeriesRestriction("0008|0021")
    finder.SetDirectory(str(tmp_path))
    for k, name in enumerate(finder.GetSeriesUIDs()):
        assert_values(check(tmp_path, reader=ITKReader(series_name=name))[0], noise(seed=k))
    assert k == 1

    load = pickle.loads(pickle.dumps(T.LoadImaged(["image", "label"], series_name="1.2.1")))
    sample = load({"image": tmp_path, "label": files / "volume.nii.gz"})
    assert_values(sample["image"], noise(seed=1))


def test_an_image_has_a_full_affine(files):
    image = T.LoadImage(as_image=True)(files / "plane.mha")
    assert_values(image.affine, voxaug.load(files / "plane.mha")[1])


class Custom(ITKReader):
    pass


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"reader": PILReader(converter=lambda picture: picture)}, "converter"),
        ({"reader": PydicomReader(swap_ij=False)}, "swap_ij"),
        ({"reader": NumpyReader(allow_pickle=True)}, "allow_pickle"),
        ({"reader": ITKReader(pixel_type=itk.RGBPixel[itk.UC])}, "pixel_type"),
        ({"reader": Custom}, "Custom"),
        ({"reader": ["ITKReader", "PILReader"]}, "reader="),
        ({"reader": "PILReader", "converter": str}, "converter"),
    ],
)
def test_what_cannot_be_honoured_is_left_to_monai(options, name):
    assert name in T.LoadImage(**options)._in_monai


def test_a_pixel_type_that_is_only_a_fallback_casts_nothing(files):
    reader = ITKReader(pixel_type=itk.UC, fallback_only=True)
    loaded = T.LoadImage(reader, dtype=None)(files / "vectors.mha")
    np.testing.assert_array_equal(loaded, T.LoadImage(dtype=None)(files / "vectors.mha"))


@pytest.mark.parametrize(
    ("reader", "name"),
    [
        (NumpyReader(mmap_mode="r"), "mmap_mode"),
        (NibabelReader(keep_file_open=True), "keep_file_open"),
    ],
)
def test_a_setting_of_no_effect_draws_a_warning(reader, name):
    with pytest.warns(UserWarning, match=f"{name} has no effect"):
        assert T.LoadImage(reader)._in_monai is None


def test_a_setting_that_contradicts_the_reader_is_refused():
    with pytest.raises(voxaug.Error, match="series_name='b'"):
        T.LoadImage(reader=ITKReader(series_name="a"), series_name="b")
