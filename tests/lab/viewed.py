"""What a page hands to its viewer, read without the viewer."""

import base64
import json
import re

import numpy as np


def data_of(html):
    (text,) = re.findall(r'<script type="application/json">(.*?)</script>', html, re.DOTALL)
    return json.loads(text)


def values_of(stack):
    """Shaped (frames, channels, height, width)."""
    codes = np.frombuffer(base64.b64decode(stack["codes"]), "<u2" if stack["top"] > 255 else "u1")
    low, high = (np.reshape(stack[end], (*stack["shape"][:2], 1, 1)) for end in ("low", "high"))
    return low + (high - low) * (codes.reshape(stack["shape"]) / (stack["top"] - 1)) ** stack["power"]
