"""What Python adds to `SaveImage`: names from metadata, formatters and layouts."""

import multiprocessing
import os
from collections.abc import Mapping
from typing import Any

from voxaug._errors import Error, UnsupportedError
from voxaug._image import Image, as_4x4
from voxaug._torch import worker_info
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native

_FACTS = ("patch_index", "original_affine", "spatial_shape")
_FACTS_KEY = "facts"
_PICTURES = (".png", ".tif", ".tiff")


@behaviour_of("SaveImage")
class _SaveImage(Native):
    _types = {
        "output_dir": "str | os.PathLike[str]",
        "data_root_dir": "str | os.PathLike[str]",
        "writer": "str | type | None",
        "output_name_formatter": "Callable[..., Any] | None",
    }

    output_ext: str
    output_format: str
    output_name_formatter: Any
    folder_layout: Any
    print_log: bool
    savepath_in_metadict: bool
    _data_index = 0

    def __call__(self, img: Any, meta_data: Any = None, filename: Any = None) -> Any:
        """`meta_data` describes a bare array. `filename` is the whole path, but for the ending."""
        path = None if filename is None else f"{filename}{self._ending()}"
        self._save(ARRAY_KEY, img, meta_data, path)
        return img

    def _save(self, key: Any, array: Any, given: Any, path: str | None) -> None:
        meta = getattr(array, "meta", given)
        known: Mapping[str, Any] = meta or {}
        names = {
            "subject": str(known.get("filename_or_obj", self._data_index)),
            "idx": known.get("patch_index"),
        }
        if self.output_name_formatter is not None:
            names = self.output_name_formatter(meta, self)
        subject = str(names.get("subject", "subject"))
        source = self._source(known, subject) if path is None else ""
        if path is None and self.folder_layout is not None:
            path = os.fspath(self.folder_layout.filename(**names))
        elif path is None and (others := names.keys() - {"subject", "idx"}):
            raise UnsupportedError(f"{type(self).__name__}: {others} need a folder_layout")
        facts = {name: known.get(name) for name in _FACTS} | {
            "filename_or_obj": subject,
            "patch_index": names.get("idx"),
            "_path": path,
            "_source": source,
        }
        sample = {
            key: _as_image(array, known),
            _FACTS_KEY: {name: value for name, value in facts.items() if value is not None},
        }
        saved = self._run(sample)[0][key].meta["saved_to"]
        self._data_index += 1
        if self.print_log:
            print(f"writing: {saved}")
        if self.savepath_in_metadict and meta is not None:
            meta["saved_to"] = saved

    def _source(self, meta: Mapping[str, Any], subject: str) -> str:
        """Identifies the image, so that two images with the same output name can be told apart."""
        if "filename_or_obj" in meta:
            return os.path.realpath(str(meta["filename_or_obj"]))
        if subject != str(self._data_index):  # The formatter has named it.
            return f"image {subject}"
        # Each worker and each rank numbers its images from 0.
        return f"image {subject} of {_worker_name()} on rank {os.environ.get('RANK', 0)}"

    def _ending(self) -> str:
        ending = self.output_ext or self.output_format
        return ending if not ending or ending.startswith(".") else f".{ending}"

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        writer = arguments["writer"]
        is_picture = self._ending().lower().endswith(_PICTURES)
        usual = ["PILWriter"] if is_picture else ["NibabelWriter", "ITKWriter"]
        if writer is not None and getattr(writer, "__name__", writer) not in usual:
            raise UnsupportedError(
                f"{type(self).__name__}: writer={writer!r} is not supported for {self._ending()}"
            )
        return arguments | {
            "output_ext": self._ending(),
            "meta_keys": _FACTS_KEY,
            "meta_key_postfix": "",
            "allow_missing_keys": True,
            "print_log": False,
            "savepath_in_metadict": True,
        }

    def _monai_can_run(self, error: Error, args: Any, kwargs: Mapping[str, Any]) -> bool:
        """Makes no trial call, since that would write a file."""
        return isinstance(error, UnsupportedError)

    def _spared(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Makes no copies, since the saved path goes into the metadata of the input itself."""
        return args

    def _fuses(self) -> bool:
        return False


def _worker_name() -> str:
    """A DataLoader starts new processes in each epoch, but its workers keep their numbers."""
    worker = worker_info()
    return f"worker {worker.id}" if worker else multiprocessing.current_process().name


def _as_image(array: Any, meta: Mapping[str, Any]) -> Image:
    """The voxels and their geometry alone, whatever held them."""
    affine = getattr(array, "affine", meta.get("affine"))
    if affine is not None and len(affine) == 3:
        affine = as_4x4(affine)
    voxels = array.array if isinstance(array, Image) else array
    if hasattr(voxels, "as_tensor"):
        voxels = voxels.as_tensor()
    if hasattr(voxels, "detach"):
        voxels = voxels.detach()
    return Image(voxels, affine, {"space": meta.get("space", "RAS")})


@behaviour_of("SaveImaged")
class _SaveImaged(Dictionary, _SaveImage):
    meta_keys: Any
    meta_key_postfix: Any

    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        meta_keys = self._per_key("meta_keys", self.meta_keys)
        postfixes = self._per_key("meta_key_postfix", self.meta_key_postfix)
        for k, key in self._present(sample):
            self._save(key, sample[key], sample.get(meta_keys[k] or f"{key}_{postfixes[k]}"), None)
        return sample
