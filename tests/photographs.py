"""Real photographs for the camera bench, and Pillow's view of what arrived.

copy NAME          copies one of scikit-image's photographs here
difference A B     prints the largest difference between two pictures, as 8-bit RGB
"""

import shutil
import sys
from importlib.resources import files

import numpy
from PIL import Image

if sys.argv[1] == "copy":
    shutil.copy(files("skimage") / "data" / sys.argv[2], sys.argv[2])
else:
    one, other = (numpy.asarray(Image.open(name).convert("RGB"), dtype=int) for name in sys.argv[2:])
    assert one.shape == other.shape
    print(abs(one - other).max())
