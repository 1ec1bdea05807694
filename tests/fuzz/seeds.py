"""Writes the inputs that the fuzzers start from, a folder for each parser."""

import json
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import nibabel as nib
import nrrd
import numpy as np
import SimpleITK
import tifffile
from PIL import Image
from pydicom import uid

import voxaug
import voxaug.transforms as T
from dicom_files import (
    along_z,
    item,
    make_enhanced,
    make_image,
    make_mosaic,
    make_segmentation,
    make_structure_set,
    save,
    write_series,
)
from every_transform import ARGUMENTS, make
from file_checks import ROTATED, noise

SHAPE = (4, 3, 2)


def nifti(folder):
    for k, kind in enumerate([nib.Nifti1Image, nib.Nifti2Image]):
        for order, ending in [("<", "nii"), (">", "nii"), ("<", "nii.gz")]:
            image = kind(noise(SHAPE), ROTATED, kind.header_class(endianness=order))
            image.set_qform(ROTATED, code=1)
            image.set_sform(ROTATED, code=k)
            nib.save(image, folder / f"{k}{order}.{ending}")
    nib.save(nib.Spm2AnalyzeImage(noise(SHAPE), None), folder / "analyze.hdr")
    (folder / "analyze.img").unlink()


def mgh(folder):
    for dtype in ("u1", "f4"):
        nib.save(nib.MGHImage(noise((*SHAPE, 2), dtype), ROTATED), folder / f"{dtype}.mgh")
    nib.save(nib.MGHImage(noise(SHAPE), ROTATED), folder / "packed.mgz")
    (folder / "packed.mgz").rename(folder / "packed.mgh")


def numpy(folder):
    np.save(folder / "c.npy", noise(SHAPE) > 60)
    np.save(folder / "f.npy", np.asfortranarray(noise(SHAPE), ">f4"))
    np.savez(folder / "stored.npz", noise(SHAPE), b=noise(SHAPE, "f2"))
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 10):
        np.savez_compressed(folder / "wide.npz", noise(SHAPE))


def nrrd_files(folder):
    voxaug.save(folder / "ours.nrrd", noise((*SHAPE, 2)), ROTATED)
    for encoding in ("raw", "ascii", "gzip", "bzip2"):
        nrrd.write(str(folder / f"{encoding}.nrrd"), noise(SHAPE), {"encoding": encoding})


def metaimage(folder):
    voxaug.save(folder / "ours.mha", noise((*SHAPE, 2)), ROTATED)
    for compress in (False, True):
        image = SimpleITK.GetImageFromArray(noise(SHAPE))
        SimpleITK.WriteImage(image, folder / f"{compress}.mha", compress)


def dicom(folder):
    flat = noise((4, 3, 1))
    for syntax in (uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian):
        save(make_image(flat, syntax, RescaleSlope=2), folder / f"{syntax}.dcm")
    save(make_image(flat, uid.DeflatedExplicitVRLittleEndian), folder / "deflated.dcm")
    save(make_image(noise((4, 3, 1, 3), "u1")), folder / "colour.dcm")
    save(make_enhanced(noise(SHAPE), [(0, 0, 0), (2, 0, 0)]), folder / "enhanced.dcm")
    packed = make_image(flat)
    packed.compress(uid.RLELossless)
    save(packed, folder / "rle.dcm")
    save(make_mosaic(noise((2, 2, 3)), [0, 0, -1]), folder / "mosaic.dcm")
    echoes = make_enhanced(noise((2, 2, 6)), [(x, 0, 0) for x in (0, 1, 3) * 2])
    for k, frame in enumerate(echoes.PerFrameFunctionalGroupsSequence):
        frame.MREchoSequence = [item(EffectiveEchoTime=k // 3)]
    save(echoes, folder / "echoes.dcm")
    across = [[1, 0, 0, 0, 1, 0]] * 4 + [[1, 0, 0, 0, 0, 1]]
    for name, heights, each in [
        ("times", (0, 2, 0, 2), {"TriggerTime": [0, 0, 9, 9], "DiffusionBValue": [5.0] * 4}),
        ("rounded", (0, 0.6, 1.3, 1.9, 0), {"ImageOrientationPatient": across}),
        (
            "copies",
            (0, 0, 1, 3),
            {"SpecificCharacterSet": ["ISO_IR 100"] * 4, "SeriesDescription": "éabc"},
        ),
    ]:
        with tempfile.TemporaryDirectory() as series:
            write_series(
                Path(series), np.ones((2, 2, len(heights)), "i2"), along_z(*heights), each=each
            )
            files = [path.read_bytes() for path in Path(series).iterdir()]
        (folder / f"{name}.series").write_bytes(b"<next>".join(files))


def dicom_labels(folder):
    masks = np.zeros((6, 5, 4, 2), "u1")
    masks[1:3, 2:, [0, 3], 0] = masks[3:, :2, 1, 1] = 1
    with tempfile.TemporaryDirectory() as series:
        write_series(Path(series), noise((6, 5, 4)))
        for kind in ("BINARY", "FRACTIONAL", "LABELMAP"):
            seg = make_segmentation(Path(series), masks.copy(), ["a", "b"], kind)
            for ending in ("dcm", "label"):
                save(seg, folder / f"{kind}.{ending}")
    corners = [(-0.5, -0.5), (-4.25, -1), (-2, -3.5)]
    rois = {
        "a": [[(x, y, z) for x, y in corners] for z in (0, 1)],
        "b": [[(-1, 0, 2), (-1, -3, 3), (-1, -3, 1)]],
    }
    save(make_structure_set(rois, SpecificCharacterSet="GB18030"), folder / "contours.label")


def pictures(folder):
    picture = Image.fromarray(noise((4, 3, 3), "u1"))
    for mode in ("1", "L", "P", "RGBA"):
        picture.convert(mode).save(folder / f"{mode}.png")
        picture.convert(mode).save(folder / f"{mode}.bmp")
    for mode in ("L", "RGB", "CMYK"):
        picture.convert(mode).save(folder / f"{mode}.jpg", progressive=mode == "RGB")


def tiff(folder):
    stack = noise((2, 5, 6), "u2")
    tifffile.imwrite(folder / "imagej.tif", stack, imagej=True)
    tifffile.imwrite(folder / "big.tif", stack, bigtiff=True, byteorder=">")
    tifffile.imwrite(folder / "colour.tif", noise((4, 5, 3), "u1"), compression="zlib")
    stacks, described = (
        noise((2, 2, 5, 6), "u1"),
        {"axes": "ZCYX", "PhysicalSizeX": 2, "spacing": 3},
    )
    tifffile.imwrite(folder / "ome.tif", stacks, ome=True, metadata=described)
    tifffile.imwrite(
        folder / "one page.tif", stacks, imagej=True, metadata=described, truncate=True
    )
    planes = {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)}
    tifffile.imwrite(folder / "tiles.tif", noise((3, 17, 5)), compression="lzw", **planes)
    tifffile.imwrite(folder / "packed.tif", stack[0], bitspersample=12)
    tifffile.imwrite(folder / "jpeg.tif", noise((8, 8, 3), "u1"), compression="jpeg")
    tifffile.imwrite(
        folder / "ycbcr.tif", noise((4, 4, 3), "u1"), photometric="ycbcr", subsampling=(1, 1)
    )


def image_files(write):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder))
        for path in sorted(Path(folder).iterdir()):
            ending = ".nii.gz" if path.suffix == ".gz" else path.suffix
            yield f"{ending}\n".encode() + path.read_bytes()


def pipeline_files():
    for path in (Path(__file__).parents[2] / "data").glob("*.json"):
        yield path.read_bytes()
    for name in ARGUMENTS:
        if "Lambda" not in name:
            yield json.dumps(T.Compose([T.OneOf([make(name)])]).to_config()).encode()


def indices():
    for label in (noise((1, 9, 8, 7)) > 64, np.tri(40, 90)[None, :, ::-1] > 0):
        yield from T.FgBgToIndices()(label)
        yield from T.ClassesToIndices(num_classes=2)(label.astype(np.uint8))


def cache_entries():
    rng = np.random.default_rng(0)
    label = (rng.random((1, 9, 40, 40)) > 0.99).astype(np.float32)
    cases = [{"image": rng.random((1, 4, 3, 2)), "label": label[..., :4]}, {"label": label}]
    steps = [T.FgBgToIndicesd("label"), T.ClassesToIndicesd("label", num_classes=2)]
    with tempfile.TemporaryDirectory() as folder:
        len(voxaug.Loader(cases, steps, cache_dir=folder))
        return [path.read_bytes() for path in Path(folder).iterdir()]


def opened_files():
    with tempfile.TemporaryDirectory() as folder:
        nifti(Path(folder))
        np.save(Path(folder, "c.npy"), noise(SHAPE))
        np.save(Path(folder, "f.npy"), np.asfortranarray(noise(SHAPE), ">f4"))
        files = [path for path in Path(folder).iterdir() if path.suffix != ".gz"]
        return [path.suffix.encode() + path.read_bytes() for path in files]


def main(corpus):
    writers = (nifti, mgh, numpy, metaimage, dicom, dicom_labels, pictures, tiff)
    formats = {"nrrd": nrrd_files} | {write.__name__: write for write in writers}
    seeds = {name: image_files(write) for name, write in formats.items()} | {
        "pipeline_file": pipeline_files(),
        "voxel_index": (index.__reduce__()[1][0] for index in indices()),
        "cache_entry": cache_entries(),
        "opened_file": opened_files(),
    }
    for parser, inputs in seeds.items():
        (corpus / parser).mkdir(parents=True, exist_ok=True)
        for number, contents in enumerate(inputs):
            (corpus / parser / f"seed{number}").write_bytes(contents)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
