"""MONAI's sliding windows, cut and summed by voxaug's engine. It needs MONAI.

`NATIVE` names what is replaced here. Any other name is MONAI's own.
"""

import monai.inferers as _monai

from voxaug._mirror import stand_in_for as _stand_in_for
from voxaug.inferers._classes import SliceInferer, SlidingWindowInferer, SlidingWindowInfererAdapt
from voxaug.inferers._sliding_window import sliding_window_inference

NATIVE, __getattr__, __dir__ = _stand_in_for(
    _monai,
    (SliceInferer, SlidingWindowInferer, SlidingWindowInfererAdapt, sliding_window_inference),
)
