"""Writes the inputs that the fuzzers start from, a folder for each parser."""

import json
import sys
import tempfile
from pathlib import Path

import nibabel as nib
import nrrd
import numpy as np
import SimpleITK
import tifffile
from PIL import Image
from pydicom import uid

import voxaug
import voxaug.transforms as T
from dicom_files import make_enhanced, make_image, save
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


def nrrd_files(folder):
    voxaug.save(folder / "ours.nrrd", noise((*SHAPE, 2)), ROTATED)
    for encoding in ("raw", "ascii", "gzip"):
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


def png(folder):
    picture = Image.fromarray(noise((4, 3, 3), "u1"))
    for mode in ("1", "L", "P", "RGBA"):
        picture.convert(mode).save(folder / f"{mode}.png")


def tiff(folder):
    stack = noise((2, 5, 6), "u2")
    tifffile.imwrite(folder / "imagej.tif", stack, imagej=True)
    tifffile.imwrite(folder / "big.tif", stack, bigtiff=True, byteorder=">")
    tifffile.imwrite(folder / "colour.tif", noise((4, 5, 3), "u1"), compression="zlib")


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
    formats = {"nrrd": nrrd_files} | {f.__name__: f for f in (nifti, metaimage, dicom, png, tiff)}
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
