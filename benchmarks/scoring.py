"""Scoring trees and networks: the time per event on one core."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from harness import Cost, on_one_core, row, timed

import hepsift
from hepsift.models.description import Description
from hepsift.models.keras_file import import_keras
from hepsift.models.model import Model, score_events
from hepsift.trees import write_events

FEATURES, EVENTS = 16, 100_000
COLUMNS = [f"x{index}" for index in range(FEATURES)]
ROWS = np.random.default_rng(1).normal(size=(EVENTS, FEATURES)).astype(np.float32)
PAPER_LAYERS = [500, 500, 250, 100, 50]


def per_event(score: Callable[[], np.ndarray], expected: np.ndarray) -> Cost:
    cost, scores = timed(score)
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-5)
    return cost.per(EVENTS)


def defined(model: Model) -> Callable[[], np.ndarray]:
    """The event loop alone: the graph is compiled by a first run."""
    import ROOT

    frame = ROOT.RDF.FromNumpy({name: ROWS[:, i].copy() for i, name in enumerate(COLUMNS)})
    scored = model.define(frame, "score", COLUMNS)

    def run() -> np.ndarray:
        return np.array(scored.Take["double"]("score").GetValue())

    run()
    return run


def applied(model: Model, folder: Path) -> Callable[[], np.ndarray]:
    """As `hepsift apply` does, which includes reading the events from a compressed file."""
    columns = dict(zip(COLUMNS, ROWS.T.astype(float), strict=True))
    write_events(folder / "events.root", [{"event": np.arange(EVENTS, dtype=np.uint64)} | columns])
    return lambda: score_events(folder / "events.root", [(model, {})])[0]


def with_hepsift(path: Path, tmva_engine: str, expected: np.ndarray) -> list[Cost]:
    replace(Description.read(path), features=COLUMNS).write(path.parent)
    model, tmva = hepsift.load_model(path.parent), hepsift.load_model(path, engine=tmva_engine)
    ways = defined(tmva), defined(model), applied(model, path.parent), partial(model.predict, ROWS)
    return [per_event(way, expected) for way in ways]


def with_xgboost(trees: int, depth: int, path: Path) -> tuple[Cost, np.ndarray]:
    import xgboost

    random = np.random.default_rng(0)
    rows = random.normal(size=(100_000, FEATURES))
    margin = rows[:, 0] + rows[:, 1] * rows[:, 2] + np.sin(2 * rows[:, 3:9]).sum(axis=1) / 2
    labels = random.logistic(size=len(rows)) < margin
    settings = {"objective": "binary:logistic", "max_depth": depth, "learning_rate": 0.05}
    booster = xgboost.train(settings | {"nthread": 1}, xgboost.DMatrix(rows, labels), trees)
    booster.save_model(path)
    # Not the saved one, which XGBoost scores three times as slowly.
    cost, scores = timed(partial(booster.inplace_predict, ROWS))
    return cost.per(EVENTS), scores


def with_keras(layers: list[int], path: Path) -> tuple[Cost, np.ndarray]:
    keras = import_keras()
    keras.utils.set_random_seed(0)
    hidden = [keras.layers.Dense(n, "leaky_relu", bias_initializer="random_normal") for n in layers]
    model = keras.Sequential([keras.Input((FEATURES,)), *hidden, keras.layers.Dense(1, "sigmoid")])
    model.save(path)
    cost, scores = timed(lambda: model.predict(ROWS, batch_size=4096, verbose=0)[:, 0])
    return cost.per(EVENTS), scores


def rows() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "fold0.json"
        for trees, depth, goals in (548, 10, [(2, 4), (4, 8)]), (50, 3, [(), ()]):
            batch, expected = on_one_core(with_xgboost, trees, depth, path)
            rbdt, define, apply, arrays = on_one_core(with_hepsift, path, "rbdt", expected)
            peers = {"XGBoost batch": batch}
            work = f"{trees} trees of depth {depth}, `define`"
            yield row(work, define, peers | {"RBDT": rbdt}, *goals[0])
            yield row("… in the loop of `apply`", apply, peers, *goals[0])
            yield row("… on arrays", arrays, peers, *goals[1])
        path = path.with_suffix(".keras")
        for layers in PAPER_LAYERS, [128, 64, 32]:
            batch, expected = on_one_core(with_keras, layers, path)
            sofie, define, apply, arrays = on_one_core(with_hepsift, path, "sofie", expected)
            work, held = f"Network {'-'.join(map(str, layers))}, `define`", layers == PAPER_LAYERS
            yield row(work, define, {"SOFIE with `sgemv`": sofie}, 2 * held)
            yield row("… in the loop of `apply`", apply, {"Keras batch": batch}, 0, 1 * held)
            yield row("… on arrays", arrays, {"Keras batch": batch})
