"""Chains for MR: the artefacts of a scanner, and scans that are made from labels."""

from collections.abc import Hashable, Sequence

import voxaug.transforms as T


def mr_artifacts(keys: Hashable | Sequence[Hashable] = "image", prob: float = 0.25) -> T.Compose:
    """A chain of MR artefacts: a bias field, motion, ghosting and a k-space spike.

    Their strengths are TorchIO's defaults. They expect air to have the value 0, so normalise
    afterwards. The result is float32.

    Args:
        keys: the images. The patient's anatomy does not move, so leave labels out.
        prob: the probability of each artefact.
    """
    return T.Compose(
        [
            T.CastToTyped(keys),
            T.RandBiasFieldd(keys, coeff_range=(-0.2, 0.2), prob=prob),
            T.RandMotiond(keys, prob=prob),
            T.RandGhostingd(keys, prob=prob),
            T.RandKSpaceSpikeNoised(keys, prob, intensity_range=(0.1, 0.5), relative=True),
        ]
    )


def synthseg(
    label_key: Hashable = "label",
    image_key: Hashable = "image",
    *,
    labels: Sequence[int | Sequence[int]] | None = None,
    spatial_size: Sequence[int] | None = None,
    deformation: float = 4.0,
    rotation: float = 0.26,
    scaling: float = 0.2,
    translation: float = 0.0,
    max_isotropic: float = 4.0,
    max_slice_spacing: float = 8.0,
) -> T.Compose:
    """A chain that synthesises a scan of random contrast and resolution from a label map.

    It follows SynthSeg (Billot et al.). The label is deformed, and the intensities of each class
    are drawn from a random Gaussian. A bias field, a gamma curve and thick slices follow. Each
    sample gives a float32 image from 0 to 1, and the matching label.

    Args:
        labels: the classes. Classes that are grouped in an inner list share one Gaussian. None
            means every class from 0 to 255.
        spatial_size: the size of the result, centred on the label. None keeps the label's size.
        deformation: the largest standard deviation of the velocity field, in voxels.
        rotation: the largest angle about each axis, in radians.
        scaling: the largest fraction by which an axis grows or shrinks.
        translation: the largest shift along each axis, in voxels.
        max_isotropic: the largest spacing of a scan with isotropic voxels, in mm.
        max_slice_spacing: the largest spacing of a scan with thick slices, in mm.
    """
    return T.Compose(
        [
            T.RandVelocityDeformd(
                label_key,
                magnitude_range=(0, deformation),
                spatial_size=spatial_size,
                prob=1,
                rotate_range=[rotation] * 3,
                shear_range=[0.012] * 6,
                translate_range=[translation] * 3,
                scale_range=[scaling] * 3,
                mode="nearest",
            ),
            T.RandLabelsToImaged(label_key, image_key, labels, mean=(0.1, 0.9), std=(0, 0.1)),
            T.ThresholdIntensityd(image_key, 0),
            T.RandBiasFieldd(image_key, coeff_range=(-0.2, 0.2), prob=0.95),
            T.RandAdjustContrastd(image_key, 1, gamma=(0.5, 2), balanced=True),
            T.RandResolutiond(image_key, max_isotropic, max_slice_spacing, prob=0.95),
            T.ScaleIntensityd(image_key),
        ]
    )
