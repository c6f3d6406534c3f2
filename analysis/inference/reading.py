"""Opens someone's likelihood: a RooWorkspace, HS3 JSON, or pyhf JSON with its patches."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hepsift.analysis.inference.histfactory import OBSERVED, build_histfactory
from hepsift.analysis.inference.likelihood import Data, Likelihood, owned
from hepsift.analysis.statistics.specification import Specification
from hepsift.errors import HepsiftError, suggest

_USUAL_DATA = (OBSERVED, "obsData", "data_obs", "combData", "data")


@dataclass(frozen=True)
class Opened:
    likelihood: Likelihood
    observed: Data
    samples: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelFile:
    path: Path
    patches: tuple[Path, ...] = ()
    patch_name: str | None = None
    workspace: str | None = None
    model: str | None = None
    """A ModelConfig, or a pyhf measurement."""
    data: str | None = None
    poi: str | None = None

    def open(self) -> Opened:
        with self.path.open("rb") as stream:
            is_root = stream.read(4) == b"root"
        content = None if is_root else self._patched()
        if is_root and self.patches:
            raise HepsiftError("a patch applies to JSON, not to a ROOT file")
        if content is not None and "channels" in content:
            return self._from_pyhf(content)
        return self._from_workspace(
            self._read_root() if content is None else self._read_hs3(content)
        )

    def _patched(self) -> dict[str, Any]:
        import jsonpatch

        content = _read_json(self.path)
        if not isinstance(content, dict) or not content.keys() & {"channels", "distributions"}:
            raise HepsiftError(f"{self.path} is neither a pyhf workspace nor an HS3 file")
        for path in self.patches:
            patch = _read_json(path)
            try:
                if isinstance(patch, dict):
                    named = {
                        entry["metadata"]["name"]: entry["patch"] for entry in patch["patches"]
                    }
                    patch = named[
                        self._choose(list(named), self.patch_name, "patch", "--patch-name")
                    ]
                content = jsonpatch.apply_patch(content, patch)
            except (
                jsonpatch.JsonPatchException,
                jsonpatch.JsonPointerException,
                LookupError,
                TypeError,
            ) as error:
                raise HepsiftError(
                    f"{path} is no patch for {self.path}: {str(error)[:200]}"
                ) from None
        return content

    def _from_pyhf(self, specification: Specification) -> Opened:
        _validate(specification, self.path)
        measurements = {entry["name"]: entry for entry in specification["measurements"]}
        name = self._choose(
            list(measurements), self.model or next(iter(measurements)), "measurement", "--model"
        )
        config = measurements[name]["config"] | ({"poi": self.poi} if self.poi else {})
        samples = [sample for channel in specification["channels"] for sample in channel["samples"]]
        used = [modifier["name"] for sample in samples for modifier in sample["modifiers"]]
        if config["poi"] not in used:
            raise HepsiftError(
                f"no sample of {self.path} depends on '{config['poi']}'. A background-only "
                "workspace needs its signal: give --patch"
            )
        try:
            built = build_histfactory(specification | {"measurements": [{"config": config}]})
        except IndexError:
            raise HepsiftError(f"{self.path}: a parameter has settings for too few bins") from None
        likelihood = Likelihood(built.workspace, built.workspace["ModelConfig"], built.labels)
        return Opened(likelihood, likelihood.observed(built.workspace[OBSERVED]), built.samples)

    def _read_root(self) -> Any:
        import ROOT

        try:
            file = ROOT.TFile(str(self.path))
        except OSError:
            raise HepsiftError(f"{self.path} is damaged") from None
        with file:
            names = [
                key.GetName()
                for key in file.GetListOfKeys()
                if key.GetClassName() == "RooWorkspace"
            ]
            workspace = file[
                self._choose(
                    list(dict.fromkeys(names)), self.workspace, "RooWorkspace", "--workspace"
                )
            ]
            unknown = [
                i.GetName()
                for i in file.GetStreamerInfoList()
                if i.InheritsFrom("TStreamerInfo")
                and i.GetName().startswith(("Roo", "CMS"))
                and not ((known := ROOT.TClass.GetClass(i.GetName())) and known.HasDictionary())
                and "<" not in i.GetName()
                and "::" not in i.GetName()
            ]
        if unknown:
            raise HepsiftError(
                f"{self.path} needs the class {unknown[0]}, which is not part of ROOT"
            )
        return workspace

    def _read_hs3(self, content: dict[str, Any]) -> Any:
        try:
            return workspace_from_hs3(content)
        except Exception as error:  # PyROOT turns each C++ exception into a class of its own
            raise HepsiftError(
                f"ROOT cannot read {self.path}: {str(error).splitlines()[-1].strip()[:300]}"
            ) from None

    def _from_workspace(self, workspace: Any) -> Opened:
        datasets = [data.GetName() for data in workspace.allData()]
        real = [name for name in datasets if "asimov" not in name.lower()]
        if datasets and not real and not self.data:
            raise HepsiftError(
                f"{self.path} has no observed data. To use another set: --data {datasets[0]}"
            )
        configs = [
            o.GetName()
            for o in workspace.allGenericObjects()
            if o.InheritsFrom("RooStats::ModelConfig")
        ]
        usual = next((name for name in _USUAL_DATA if name in real), None)
        data = self._choose(
            datasets if self.data else real, self.data or usual, "data set", "--data"
        )
        # HS3 gives one ModelConfig per data set, and they differ in nothing else.
        models = {(bool(c.GetPdf()) and c.GetPdf().GetName()) for c in map(workspace.obj, configs)}
        usual = (
            "ModelConfig" if "ModelConfig" in configs else configs[-1] if len(models) == 1 else None
        )
        config = workspace[self._choose(configs, self.model or usual, "ModelConfig", "--model")]
        if not config.GetPdf():
            raise HepsiftError(f"the ModelConfig of {self.path} has no pdf that ROOT can load")
        if not config.GetObservables():
            config.SetObservables(owned(config.GetPdf().getObservables(workspace.data(data))))
        declared = [variable.GetName() for variable in config.GetParametersOfInterest() or []]
        choices = [variable.GetName() for variable in workspace.allVars()] if self.poi else declared
        interest = workspace[self._choose(choices, self.poi, "parameter of interest", "--poi")]
        config.SetParametersOfInterest([interest])
        _complete_auxiliary(config)
        likelihood = Likelihood(workspace, config)
        return Opened(likelihood, likelihood.observed(workspace.data(data)))

    def _choose(self, names: list[str], wanted: str | None, kind: str, option: str) -> str:
        if wanted in names or (wanted is None and len(names) == 1):
            return wanted or names[0]
        if not names:
            raise HepsiftError(f"{self.path} has no {kind}")
        listed = ", ".join(names[:8]) + ", ..." * (len(names) > 8)
        problem = (
            f"there is no {kind} '{wanted}'.{suggest(wanted, names)}"
            if wanted
            else f"there is more than one {kind}."
        )
        raise HepsiftError(f"{self.path}: {problem} Choose with {option} from: {listed}")


def workspace_from_hs3(content: dict[str, Any]) -> Any:
    """Also repeats, in `content`, each staterror's constraint on its channel.

    ROOT reads it only there, and otherwise makes every such constraint a Poisson one.
    """
    import ROOT

    for channel in content["distributions"]:
        for modifier in (m for sample in channel.get("samples", []) for m in sample["modifiers"]):
            kind = modifier.get("constraint_type") or modifier.get("constraint")
            if modifier["type"] == "staterror" and kind in ("Gauss", "Poisson"):
                channel.setdefault("staterror", {}).setdefault("constraint_type", kind)
    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.FATAL)
    workspace = ROOT.RooWorkspace("likelihood")
    if not ROOT.RooJSONFactoryWSTool(workspace).importJSONfromString(json.dumps(content)):
        raise HepsiftError("it is not valid HS3")
    # Whatever the file says, ROOT ends a bin factor's range at +5σ, which inflates a large z.
    for variable in workspace.allVars().selectByName("gamma_*"):
        variable.removeMax()
    return workspace


def _complete_auxiliary(config: Any) -> None:
    """HS3 does not mark global observables. Without them, expected limits and toys are wrong."""
    import ROOT

    pdf, observables = config.GetPdf(), config.GetObservables()
    parameters = owned(pdf.getParameters(observables))
    auxiliary = ROOT.RooArgSet(config.GetGlobalObservables() or ROOT.RooArgSet())
    for term in owned(pdf.getAllConstraints(observables, parameters, False)):
        variables = owned(term.getVariables())
        if variables.overlaps(auxiliary) or all(variable.isConstant() for variable in variables):
            continue
        sides = [getattr(term, side)() for side in ("getX", "getMean") if hasattr(term, side)]
        measured = [side for side in sides if side.InheritsFrom("RooRealVar") and side.isConstant()]
        if not measured:
            raise HepsiftError(
                f"the constraint '{term.GetName()}' has no global observable. Declare one in "
                "the ModelConfig"
            )
        auxiliary.add(measured[0])
    for variable in auxiliary:
        # Asimov data and toys move them, and RooFit would clip them to their range.
        variable.setConstant(True)
        variable.removeMax()
        if variable.getMin() != 0:
            variable.removeMin()
    config.SetGlobalObservables(auxiliary)


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise HepsiftError(f"{path} is neither a ROOT file nor JSON: {error}") from None


def _validate(specification: Specification, path: Path) -> None:
    import pyhf

    try:
        pyhf.schema.validate(specification, "workspace.json")
    except pyhf.exceptions.InvalidSpecification as error:
        problem = " ".join(str(error).split())[:300]
        raise HepsiftError(f"{path} is not a valid pyhf workspace: {problem}") from None
    observations = {entry["name"]: entry["data"] for entry in specification["observations"]}
    names = [channel["name"] for channel in specification["channels"]]
    for channel in specification["channels"]:
        place = f"{path}: channel '{channel['name']}'"
        if names.count(channel["name"]) > 1 or len({s["name"] for s in channel["samples"]}) < len(
            channel["samples"]
        ):
            raise HepsiftError(f"{place} is given twice, or one of its samples is")
        counts = observations.get(channel["name"])
        if counts is None or not (np.array(counts) >= 0).all():
            raise HepsiftError(f"{place} needs observed counts, none of them negative")
        for sample in channel["samples"]:
            lists = {"its nominal yields": sample["data"]}
            for modifier in sample["modifiers"]:
                data, label = modifier["data"], f"modifier '{modifier['name']}'"
                if modifier["type"] == "normsys" and not min(data.values()) > 0:
                    raise HepsiftError(
                        f"{place}, sample '{sample['name']}': {label} needs factors above 0"
                    )
                if modifier["type"] == "histosys":
                    lists |= {f"{side} of {label}": values for side, values in data.items()}
                elif isinstance(data, list):
                    lists[label] = data
            for label, values in lists.items():
                if len(values) != len(counts) or not np.isfinite(values).all():
                    raise HepsiftError(
                        f"{place}, sample '{sample['name']}': {label} must "
                        f"be {len(counts)} finite numbers"
                    )
