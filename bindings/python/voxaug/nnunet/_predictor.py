"""nnU-Net's predictor, with all but the network done by voxaug."""

import json
import os
import pickle
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

from voxaug import _core
from voxaug._errors import Error, UnsupportedError
from voxaug._progress import window_progress
from voxaug.nnunet._ensemble import ensemble
from voxaug.nnunet._folders import find_cases, require_numbered
from voxaug.nnunet._model import Model
from voxaug.nnunet._pipelining import Case, work_through
from voxaug.nnunet._preparing import case_from_array, case_from_files, prepare
from voxaug.nnunet._restoring import Postprocessing, Result, Scores, restore
from voxaug.nnunet._windows import window_settings


class Predictor(nnUNetPredictor):
    """A replacement for `nnUNetPredictor` that takes the same arguments and gives the same masks.

    It uses threads instead of processes, so a script needs no `if __name__ == "__main__"`.
    """

    _postprocessing: Postprocessing = ()

    def __init_subclass__(cls) -> None:
        for name in vars(cls).keys() & vars(nnUNetPredictor):
            if name.startswith(("_internal_", "_manage_", "predict_logits", "predict_sliding")):
                raise UnsupportedError(
                    f"{cls.__name__} overrides {name}, which voxaug's predictor would not call; "
                    "derive it from nnUNetPredictor"
                )

    def load_postprocessing(self, file: str | os.PathLike[str]) -> None:
        """Apply a `postprocessing.pkl` of nnU-Net's to each mask from now on."""
        content = Path(file).read_bytes()
        try:
            functions, arguments = pickle.loads(content)
            self._postprocessing = [*zip(functions, arguments, strict=True)]
        except Exception as error:
            raise Error(f"{file}: not a postprocessing.pkl of nnU-Net's: {error}") from error

    def predict_from_files(
        self,
        list_of_lists_or_source_folder: Any,
        output_folder_or_list_of_truncated_output_files: Any,
        save_probabilities: bool = False,
        overwrite: bool = True,
        num_processes_preprocessing: int = 3,
        num_processes_segmentation_export: int = 3,
        folder_with_segs_from_prev_stage: str | None = None,
        num_parts: int = 1,
        part_id: int = 0,
    ) -> list[Any] | None:
        """Predict each case.

        A failure is printed at once, and raises an error after the last case.
        """
        source, target = (
            list_of_lists_or_source_folder,
            output_folder_or_list_of_truncated_output_files,
        )
        model, previous = self._model(), folder_with_segs_from_prev_stage
        ending = model.dataset["file_ending"]
        if not 0 <= part_id < num_parts:
            raise Error(f"part_id must be from 0 to below num_parts={num_parts}, got {part_id}")
        model.require_previous(previous)
        found = find_cases(source, ending)
        stems = _stems_for(target, [name for name, _ in found])
        scans = {Path(file).resolve() for _, files in found for file in files}

        def read(name: str, files: list[str], stem: str | None) -> Any:
            if stem is not None and Path(stem + ending).resolve() in scans:
                raise Error(f"its mask would replace the scan {stem + ending}")
            if isinstance(source, str | os.PathLike):
                require_numbered(name, files, ending)
            return case_from_files(model, files, previous and str(Path(previous, name + ending)))

        wanted = [ending, *([".npz"] if save_probabilities else [])]
        cases = [
            Case(name, partial(read, name, files, stem), partial(_deliver, model, stem))
            for (name, files), stem in [*zip(found, stems, strict=True)][part_id::num_parts]
            if overwrite or stem is None or not all(Path(stem + end).is_file() for end in wanted)
        ]
        for folder in {Path(stem).parent for stem in stems if stem}:
            folder.mkdir(parents=True, exist_ok=True)
            # nnU-Net's tools for ensembles and post-processing read these.
            for name, content in (("dataset", model.dataset), ("plans", model.plans.plans)):
                if part_id == 0:
                    (folder / f"{name}.json").write_text(json.dumps(content, indent=4))
        threads = num_processes_preprocessing, num_processes_segmentation_export
        predict = self._case_predictor(save_probabilities)
        return work_through(cases, predict, *threads, shows_bar=self.allow_tqdm) or None

    def predict_from_files_sequential(
        self,
        list_of_lists_or_source_folder: Any,
        output_folder_or_list_of_truncated_output_files: Any,
        save_probabilities: bool = False,
        overwrite: bool = True,
        folder_with_segs_from_prev_stage: str | None = None,
    ) -> list[Any] | None:
        """`predict_from_files` with one thread that reads, and one that writes."""
        files = list_of_lists_or_source_folder, output_folder_or_list_of_truncated_output_files
        return self.predict_from_files(
            *files, save_probabilities, overwrite, 1, 1, folder_with_segs_from_prev_stage
        )

    def predict_from_list_of_npy_arrays(
        self,
        image_or_list_of_images: Any,
        segs_from_prev_stage_or_list_of_segs_from_prev_stage: Any,
        properties_or_list_of_properties: Any,
        truncated_ofname: str | list[str] | None,
        num_processes: int = 3,
        save_probabilities: bool = False,
        num_processes_segmentation_export: int = 3,
    ) -> list[Any]:
        model, images = self._model(), _listed(image_or_list_of_images, 1)
        others = (
            properties_or_list_of_properties,
            segs_from_prev_stage_or_list_of_segs_from_prev_stage,
            truncated_ofname,
        )
        columns = zip(images, *(_listed(one, len(images)) for one in others), strict=True)
        cases = [
            Case(
                stem or f"image {k}",
                partial(case_from_array, model, *given),
                partial(_deliver, model, stem),
            )
            for k, (*given, stem) in enumerate(columns)
        ]
        threads = num_processes, num_processes_segmentation_export
        return work_through(
            cases, self._case_predictor(save_probabilities), *threads, shows_bar=self.allow_tqdm
        )

    def predict_single_npy_array(
        self,
        input_image: Any,
        image_properties: dict[str, Any],
        segmentation_previous_stage: Any = None,
        output_file_truncated: str | None = None,
        save_or_return_probabilities: bool = False,
    ) -> Any:
        model = self._model()
        case = case_from_array(model, input_image, image_properties, segmentation_previous_stage)
        result = self._case_predictor(save_or_return_probabilities)(case)
        return _deliver(model, output_file_truncated, result)

    def predict_logits_from_preprocessed_data(self, data: Any) -> Any:
        networks = ensemble(self.network, self.list_of_parameters, self.device)
        return self._with_fallback(
            lambda device: self._score(data, networks, device, Scores.on_host)
        )

    def predict_sliding_window_return_logits(self, input_image: Any) -> Any:
        networks = ensemble(self.network, None, self.device)

        def logits(device: str) -> Any:
            gather = _core.gather_step(device)
            return self._score(input_image, networks, device, lambda scores: scores.through(gather))

        return self._with_fallback(logits)

    def _model(self) -> Model:
        if self.network is None:
            raise Error("the predictor has no model; call initialize_from_trained_model_folder")
        return Model(
            self.plans_manager, self.configuration_manager, self.dataset_json, self.label_manager
        )

    def _case_predictor(self, with_probabilities: bool) -> Callable[[Any], Result]:
        model = self._model()
        networks = cache(lambda: ensemble(self.network, self.list_of_parameters, self.device))

        def predict(case: Any, device: str) -> Any:
            data, properties = prepare(model, case, device)
            if self.verbose or self.verbose_preprocessing:
                shape = properties["shape_before_cropping"]
                print(f"a scan of {shape} becomes {tuple(data.shape)} on {device}")
            return self._score(
                data,
                networks(),
                device,
                lambda scores: restore(
                    model, scores, properties, self._postprocessing, with_probabilities
                ),
            )

        return lambda case: self._with_fallback(partial(predict, case))

    def _with_fallback(self, work: Callable[[str], Any]) -> Any:
        """`work(device)` keeps all but the network and its input there."""
        if self.perform_everything_on_device and self._engine_device() != "cpu":
            try:
                return work(self._engine_device())
            except torch.cuda.OutOfMemoryError:
                warnings.warn(
                    "the GPU is out of memory, so the sums move to the host", stacklevel=1
                )
        return work("cpu")

    def _engine_device(self) -> str:
        is_usable = self.device.type == "cuda" and _core.cuda_device_count()
        return str(self.device) if is_usable else "cpu"

    def _score(
        self, data: Any, networks: Sequence[Any], device: str, finish: Callable[[Scores], Any]
    ) -> Any:
        if np.ndim(data) != 4:
            raise Error(f"expected channels and three spatial axes, got the shape {np.shape(data)}")
        patch = self.configuration_manager.patch_size
        settings = window_settings(
            data.shape[1:], patch, self.tile_step_size, self.use_gaussian
        ) | {
            "mirror_axes": (self.allowed_mirroring_axes if self.use_mirroring else None) or (),
            "device": self._engine_device(),
            "sum_device": device,
        }
        with window_progress(self.allow_tqdm and None) as report, torch.inference_mode():
            step = _core.scores_step([*networks], True, settings | {"progress": report})
            return finish(Scores(data, [step]))


def _deliver(model: Model, stem: str | None, result: Result) -> Any:
    if stem is not None:
        return result.write(str(stem), model)
    return result.mask if result.probabilities is None else (result.mask, result.probabilities)


def _stems_for(target: Any, names: list[str]) -> list[str | None]:
    """The output files, without their ending."""
    if target is None:
        return [None] * len(names)
    is_folder = isinstance(target, str | os.PathLike)
    stems = [str(Path(target, name)) for name in names] if is_folder else [*map(str, target)]
    if len(set(stems)) != len(names) or len(stems) != len(names):
        raise Error(
            f"{len(names)} cases need as many different output names, got {len(set(stems))}"
        )
    return [*stems]


def _listed(value: Any, count: int) -> list[Any]:
    return value if isinstance(value, list) else [value] * (count if value is None else 1)
