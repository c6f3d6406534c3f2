"""Features that do not change when an event is rotated about the beam, or mirrored."""

from collections.abc import Iterator
from itertools import combinations

from hepsift.config.schema import Candidate


def symmetric_features(features: list[str], candidates: dict[str, Candidate]) -> list[str]:
    """Replaces the φ and η of the four-vectors among `features` by angles and masses between them.

    A four-vector is a pick of a candidate that a feature reads, `MET`, or an X with the features
    X_phi and either X_pt or X. Without X_eta it is transverse, like missing momentum.
    """
    groups = [
        list(candidate.pick)
        for candidate in candidates.values()
        if any(name.startswith(f"{pick}_") for name in features for pick in candidate.pick)
    ]
    spatial = {pick: pick for group in groups for pick in group}
    transverse = {"MET": "MET"} if "MET_pt" in features else {}
    for name in features:
        stem = name.removesuffix("_phi")
        if stem == name or not name.isidentifier() or stem in spatial:
            continue
        eta = f"{stem}_eta" if f"{stem}_eta" in features else "0"
        found = transverse if eta == "0" else spatial
        if f"{stem}_pt" in features:
            found[stem] = stem
        elif stem in features:
            found[stem] = f"four_vector({stem}, {eta}, {name}, 0)"

    angles = {f"{stem}_{angle}" for stem in spatial | transverse for angle in ("phi", "eta")}
    kept = [name for name in features if name not in angles]
    kept += [f"{pick}_pt" for group in groups for pick in group]
    built = _invariants(list(spatial.values()), list(transverse.values()), groups)
    return list(dict.fromkeys([*kept, *built]))


def _invariants(spatial: list[str], missing: list[str], groups: list[list[str]]) -> Iterator[str]:
    for a, b in combinations(spatial, 2):
        yield from (f"delta_phi({a}, {b})", f"abs(eta({a}) - eta({b}))", f"delta_r({a}, {b})")
        yield from (f"mass({a} + {b})", f"pt({a} + {b})", *(f"mt({a} + {b}, {m})" for m in missing))
    totals = [" + ".join(group) for group in groups if len(group) > 1]
    for total in totals:
        yield from (f"mass({total})", f"pt({total})")
    for p in *spatial, *totals:
        yield f"abs(eta({p}))"
        for m in missing:
            yield from (f"delta_phi({p}, {m})", f"mt({p}, {m})", f"pt({p} + {m})")
    for group in groups:
        yield from (" + ".join(f"mt({pick}, {m})" for pick in group) for m in missing)
