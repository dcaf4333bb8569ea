"""Makes the NVRTC library of the extra `cuda` visible to the core."""

import ctypes
import functools
import re
from importlib import metadata

_LIBRARY_PATTERN = r"libnvrtc\.so\.\d+|libnvrtc-builtins\.so[.\d]+|nvrtc(-builtins)?64_[\d_]+\.dll"


@functools.cache
def load_nvrtc() -> None:
    """Loads NVRTC from NVIDIA's wheel, whose directory is not on the library search path.

    Without that wheel the core uses the system's NVRTC, or raises an error that names the extra.
    """
    for distribution in metadata.distributions(name="nvidia-cuda-nvrtc"):
        for file in distribution.files or ():
            if re.fullmatch(_LIBRARY_PATTERN, file.name):
                ctypes.CDLL(str(file.locate()))
