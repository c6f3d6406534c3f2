"""Where the presets, example configs, their events and the macros lie."""

from pathlib import Path

_INSTALLED = Path(__file__).with_name("bundled")
BUNDLE = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[1]
"""It is laid out like a checkout, and is the checkout in an editable installation."""
