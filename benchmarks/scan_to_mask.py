"""From a scan to its mask, beside MONAI: the whole job, its parts, and a scan that grows.

The networks are not trained, so most voxels lie near a border between classes: the worst case for
voxaug's decision.
"""

import tempfile
import traceback
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import monai
import nibabel
import numpy as np
import torch

import harness
import voxaug
import voxaug.inferers
import voxaug.transforms
from costs import Cost, cost_of, print_cost, print_header
from noisy_scans import write_ct
from patches import case_files

WINDOW = 96
LIBRARIES = {"voxaug": voxaug, "MONAI": monai}


def unet(classes: int, device: str) -> Any:
    torch.manual_seed(0)
    shape = (16, 32, 64, 128, 256), (2, 2, 2, 2)
    net = monai.networks.nets.UNet(3, 1, classes, *shape, num_res_units=2, norm="batch")
    return torch.autocast("cuda", enabled=device != "cpu")(net.to(device).eval().forward)


def preprocessing(T: Any, spacing: float, device: str) -> Any:
    return T.Compose(
        [
            T.LoadImaged("image", ensure_channel_first=True, dtype=None),
            T.ToDeviced("image", device),
            T.Orientationd("image", "RAS"),
            T.Spacingd("image", (spacing,) * 3),
            T.ScaleIntensityRanged("image", -175, 250, 0.0, 1.0, clip=True),
            T.CropForegroundd("image", "image"),
        ]
    )


def scores_of(library: Any, image: Any, network: Any) -> Any:
    inferer = library.inferers.sliding_window_inference
    return inferer(image[None], WINDOW, 4, network, 0.5, "gaussian")[0].float()


def postprocessing(T: Any, forward: Any, device: str) -> Any:
    invert = T.Invertd("pred", forward, "image", nearest_interp=False, device=device)
    return T.Compose(
        [T.Activationsd("pred", softmax=True), invert, T.AsDiscreted("pred", argmax=True)]
    )


def compare(
    title: str, jobs: dict[str, harness.Call], settings: harness.Settings, repeats: int
) -> None:
    """The jobs give masks, and the first is voxaug's."""
    print_header(title)
    ours = None
    for name, job in jobs.items():
        try:
            cost = cost_of(job, settings, repeats if settings.device != "cpu" else 0)
        except RuntimeError:  # MONAI wraps the cause in errors of its own.
            if "OutOfMemoryError" not in traceback.format_exc():
                raise
            harness.print_row([name, "out of memory", "", "", ""])
            continue
        mask = torch.as_tensor(getattr(cost.result, "array", cost.result)).byte().cpu()
        print_cost(name, cost, None if ours is None else (mask == ours).double().mean().item())
        ours = mask if ours is None else ours


def whole_job(scan: Path, spacing: float, settings: harness.Settings) -> None:
    network, device = unet(14, settings.device), settings.device
    saving = {"output_dir": scan.parent, "output_dtype": np.uint8, "print_log": False}

    def segment() -> Any:
        chain = preprocessing(voxaug.transforms, spacing, device)
        mask = voxaug.segment(scan, network, WINDOW, chain, sw_batch_size=4, activation="softmax")
        return voxaug.transforms.SaveImage(**saving)(mask)

    def script(library: Any) -> Any:
        T = library.transforms
        forward = preprocessing(T, spacing, device)
        case = forward({"image": scan})
        case["pred"] = scores_of(library, case["image"], network)
        return T.SaveImage(**saving)(postprocessing(T, forward, device)(case)["pred"])

    network(torch.zeros(4, 1, *[WINDOW] * 3, device=device))
    jobs = {f"a script, {name}": partial(script, one) for name, one in LIBRARIES.items()}
    compare("File to file, 14 classes", {"voxaug.segment": segment} | jobs, settings, 3)


def way_back(scan: Path, spacing: float, classes: int, settings: harness.Settings) -> None:
    device, jobs, scores = settings.device, {}, None
    for name, library in LIBRARIES.items():
        forward = preprocessing(library.transforms, spacing, device)
        case = forward({"image": scan})
        if scores is None:
            scores = scores_of(voxaug, case["image"].as_tensor(), unet(classes, device))
        chain = postprocessing(library.transforms, forward, device)
        jobs[name] = partial(
            lambda chain, case: chain(case)["pred"], chain, case | {"pred": scores}
        )
    if device == "cpu" and classes > 14:
        del jobs["MONAI"]  # It would take over 100 GiB.
    title = f"Softmax, invert and arg-max of {tuple(scores.shape)}, {scores.nbytes / 2**30:.2f} GiB"
    compare(title, jobs, settings, 10)


def growing_scan(side: int, settings: harness.Settings) -> None:
    def without(cost: Cost, size: int) -> Cost:
        place = "host" if settings.device == "cpu" else "gpu"
        return cost._replace(**{place: max(getattr(cost, place) - size, 0)})

    print_header("Memory beside the input and the mask, 105 classes")
    network = torch.nn.Conv3d(1, 105, 1).to(settings.device)
    for length in (2 * side, 8 * side):
        image = torch.rand(1, side, side, length, device=settings.device)
        cost = cost_of(partial(voxaug.segment, image, network, side // 2), settings)
        print_cost(f"voxaug.segment, {length} slices", without(cost, cost.result.array.nbytes))
        if settings.device != "cpu":
            theirs = partial(monai.inferers.sliding_window_inference, image[None], side // 2, 1)
            print_cost(f"MONAI, {length} slices", cost_of(partial(theirs, network, 0.5), settings))


def writing(scan: Path, settings: harness.Settings) -> None:
    print_header("Writing the scan as .nii.gz")
    (voxels, affine), copy = voxaug.load(scan), scan.with_name("copy.nii.gz")
    for threads in dict.fromkeys([1, settings.threads]):
        voxaug.set_num_threads(threads)
        cost = cost_of(partial(voxaug.save, copy, voxels, affine), settings, 3)
        print_cost(f"voxaug, threads: {threads}, {copy.stat().st_size >> 20} MiB", cost)
    assert np.array_equal(nibabel.Nifti1Image.from_filename(copy).dataobj, voxels)
    cost = cost_of(partial(nibabel.save, nibabel.Nifti1Image(voxels, affine), copy), settings)
    print_cost(f"nibabel, {copy.stat().st_size >> 20} MiB", cost)


@torch.no_grad()
def main() -> None:
    warnings.filterwarnings("ignore", module="monai")
    parser = harness.parser(__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=[512, 512, 400], help="the scan's")
    parser.add_argument("--spacing", type=float, default=1.5, help="the network's, in mm")
    with case_files(parser) as (options, files), tempfile.TemporaryDirectory() as folder:
        settings = harness.start(options, "monai", "nibabel")
        scan = write_ct(files["image"], options.shape, Path(folder, "scan.nii.gz"))
        parts = {
            "whole": partial(whole_job, scan, options.spacing),
            "back 14": partial(way_back, scan, options.spacing, 14),
            "back 105": partial(way_back, scan, options.spacing, 105),
            "growing": partial(growing_scan, options.shape[0] * 3 // 8),
            "writing": partial(writing, scan),
        }
        for name in filter(settings.wants, parts):
            parts[name](settings)


if __name__ == "__main__":
    main()
