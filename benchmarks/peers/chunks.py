"""Runs a function over a file's events with uproot, a few whole clusters at a time."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any

import uproot

STEP = 400_000
uproot.ZLIB.library = "deflate"


def _on_chunk(function: Callable, path: str, branches: list[str], span: tuple[int, int]) -> Any:
    with uproot.open(path, array_cache=None) as file:
        return function(file["Events"].arrays(branches, entry_start=span[0], entry_stop=span[1]))


def over_chunks(function: Callable, path: str, branches: list[str], cores: int) -> list:
    events = uproot.open(path)["Events"]
    if isinstance(events, uproot.TTree):
        firsts = events.common_entry_offsets()[:-1]
    else:
        firsts = [cluster.num_first_entry for cluster in events.cluster_summaries]
    starts = sorted({first // STEP: first for first in reversed(firsts)}.values())
    spans = pairwise([*starts, events.num_entries])
    with ProcessPoolExecutor(cores) as pool:
        each = pool.map if cores > 1 and len(starts) > 1 else map
        return list(each(partial(_on_chunk, function, path, branches), spans))
