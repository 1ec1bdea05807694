"""Reads scans and writes masks: NIfTI volumes natively, and others by the model's own reader."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voxaug._errors import Error
from voxaug._files import load, save

Properties = dict[str, Any]

_NATIVE_READERS = ("NibabelIO", "NibabelIOWithReorient", "SimpleITKIO")


class Scan(NamedTuple):
    channels: Sequence[Any]
    """Each is indexed z, y, x."""
    properties: Properties
    """As nnU-Net has them."""


def read_scan(files: Sequence[str], reader: Any) -> Scan:
    scans = [_read_volume(file, reader.__name__) for file in files if _is_native(file, reader)]
    if len(volumes := [scan for scan in scans if scan]) < len(files):
        return Scan(*reader().read_images(files))
    grids = [(scan.channels[0].shape, scan.properties["spacing"]) for scan in volumes]
    for file, (shape, spacing) in zip(files, grids, strict=True):
        if shape != grids[0][0] or not np.allclose(spacing, grids[0][1]):
            raise Error(
                f"{file} has the shape {shape[::-1]} and the spacing {spacing[::-1]}, but "
                f"{files[0]} has {grids[0][0][::-1]} and {grids[0][1][::-1]}"
            )
    return Scan([scan.channels[0] for scan in volumes], volumes[0].properties)


def write_mask(mask: Any, file: str, properties: Properties, reader: Any) -> None:
    """Writes atomically, so that a file that exists is complete."""
    if _is_native(file, reader) and (placed := _in_file_order(mask.T, properties)):
        save(file, *placed)
        return
    path = Path(file)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".voxaug-") as folder:
        reader().write_seg(mask, str(Path(folder, path.name)), properties)
        # A format may have a second file, such as one for the spacing.
        for part in sorted(Path(folder).iterdir(), key=lambda part: part.name == path.name):
            part.replace(path.with_name(part.name))


def _is_native(file: str, reader: Any) -> bool:
    is_nnunets = reader.__module__.startswith("nnunetv2.") and reader.__name__ in _NATIVE_READERS
    return is_nnunets and str(file).endswith((".nii", ".nii.gz"))


def _read_volume(file: str, reader: str) -> Scan | None:
    """Takes the geometry from the reader's library, since each repairs a bad header differently."""
    voxels, _ = load(file)
    if voxels.ndim != 3:
        return None
    if reader == "SimpleITKIO":
        import SimpleITK

        header = SimpleITK.ImageFileReader()
        header.SetFileName(str(file))
        header.ReadImageInformation()
        if header.GetSize() != voxels.shape:
            return None
        if voxels.dtype.kind == "f":  # ITK reads what is not finite as zero.
            voxels = np.nan_to_num(voxels, copy=False, posinf=0, neginf=0)
        spacing = header.GetSpacing()
        place = {
            "spacing": spacing,
            "origin": header.GetOrigin(),
            "direction": header.GetDirection(),
        }
        return Scan([voxels.T], {"sitk_stuff": place, "spacing": [*np.abs(spacing[::-1])]})

    import nibabel

    stored: Any = nibabel.load(file)
    place, spacing = {"original_affine": stored.affine}, stored.header.get_zooms()
    if reader == "NibabelIOWithReorient":
        turned = type(stored)(voxels, stored.affine, stored.header).as_reoriented(
            nibabel.io_orientation(stored.affine)
        )
        voxels, spacing, place["reoriented_affine"] = (
            turned.dataobj,
            turned.header.get_zooms(),
            turned.affine,
        )
    return Scan([voxels.T], {"nibabel_stuff": place, "spacing": [*map(float, spacing[::-1])]})


def _in_file_order(voxels: Any, properties: Properties) -> tuple[Any, Any] | None:
    """With the file's affine. None unless the file is a volume."""
    if place := properties.get("sitk_stuff"):
        if len(place["spacing"]) != 3:
            return None
        affine = np.eye(4)
        affine[:3, :3] = np.reshape(place["direction"], (3, 3)) * place["spacing"]
        affine[:3, 3] = place["origin"]
        return voxels, np.diag([-1, -1, 1, 1]) @ affine

    from nibabel import orientations

    affine = properties["nibabel_stuff"]["original_affine"]
    if "reoriented_affine" in properties["nibabel_stuff"]:
        ends = orientations.axcodes2ornt("RAS"), orientations.io_orientation(affine)
        voxels = orientations.apply_orientation(voxels, orientations.ornt_transform(*ends))
    return voxels, affine
