"""The sneutrino selection in plain RDataFrame: select_rdataframe.py FILE OUT CORES VARIED."""

import sys

import numpy as np
import ROOT
from cuts import LIMITS, OVERLAPS, SCALES

HELPERS = """
using ROOT::RVecF, ROOT::RVecI;
RVecI apart(RVecI good, const RVecF &eta, const RVecF &phi, const RVecI &rival_good,
            const RVecF &rival_eta, const RVecF &rival_phi, double radius) {
  for (size_t i = 0; i < good.size(); ++i)
    for (size_t j = 0; good[i] && j < rival_good.size(); ++j)
      if (rival_good[j] && ROOT::VecOps::DeltaR<double, double, double, double>(
              eta[i], rival_eta[j], phi[i], rival_phi[j]) < radius) good[i] = 0;
  return good;
}
RVecI triplet(const RVecI &taus, const RVecI &charge, const RVecI &muons, const RVecI &mu_charge) {
  for (int i = 0; i < int(taus.size()); ++i)
    for (int j = i + 1; taus[i] && j < int(taus.size()); ++j)
      for (int k = 0; taus[j] && charge[i] == charge[j] && k < int(muons.size()); ++k)
        if (muons[k] && mu_charge[k] == -charge[i]) return {i, j, k};
  return {};
}
std::vector<double> flattened(const std::vector<ROOT::RVecD> &rows) {
  std::vector<double> flat;
  for (const auto &row : rows) flat.insert(flat.end(), row.begin(), row.end());
  return flat;
}
"""

source, target, cores, varied = sys.argv[1:]
if int(cores) > 1:
    ROOT.EnableImplicitMT(int(cores))
ROOT.gInterpreter.Declare("#pragma cling optimize(3)\n" + HELPERS)
frame = ROOT.RDataFrame("Events", source).Filter("nTau >= 2 && nMuon >= 1")
scales = SCALES * int(varied)
for number, (name, *factors) in enumerate(scales):
    shifted = ", ".join(f"RVecF({name}_pt * {factor})" for factor in factors)
    frame = frame.Vary(f"{name}_pt", f"ROOT::RVec<RVecF>{{{shifted}}}", 2, f"scale{number}")
good = {name: f"good_{name}" for name in LIMITS}
for name, (pt, eta) in LIMITS.items():
    frame = frame.Define(good[name], f"{name}_pt >= {pt} && abs({name}_eta) < {eta}")
frame = frame.Filter("Sum(good_Tau) >= 2 && Sum(good_Muon) >= 1")
for step, (a, b, radius) in enumerate(OVERLAPS):
    arguments = f"{good[a]}, {a}_eta, {a}_phi, {good[b]}, {b}_eta, {b}_phi, {radius}"
    good[a] = f"step{step}"
    frame = frame.Define(good[a], f"apart({arguments})")
frame = frame.Define("picks", f"triplet({good['Tau']}, Tau_charge, {good['Muon']}, Muon_charge)")
frame = frame.Filter("!picks.empty()")

columns = {"ht": " + ".join(f"Sum({name}_pt[{mask}])" for name, mask in good.items())}
columns |= {f"n_{name.lower()}": f"Sum({mask})" for name, mask in good.items()}
for index, (pick, name) in enumerate([("tau1", "Tau"), ("tau2", "Tau"), ("mu", "Muon")]):
    columns |= {f"{pick}_{f}": f"{name}_{f}[picks[{index}]]" for f in ("pt", "eta", "phi")}
for name, expression in columns.items():
    frame = frame.Define(name, expression)
names = ["event", "genWeight", "MET_pt", "MET_phi", *columns]
if scales:
    listed = ", ".join(f"double({name})" for name in names)
    taken = frame.Define("row", f"ROOT::RVecD{{{listed}}}").Take["ROOT::RVecD"]("row")
    varied = ROOT.RDF.Experimental.VariationsFor(taken)
    keys = ["nominal", *(f"scale{n}:{side}" for n in range(len(scales)) for side in (0, 1))]
    tables = [np.array(ROOT.flattened(varied[key])).reshape(-1, len(names)) for key in keys]
    found = dict(zip(names, np.concatenate(tables).T, strict=True))
    np.savez(target, **found, variation=np.repeat(range(len(keys)), list(map(len, tables))))
else:
    found = frame.AsNumpy(names)
    np.savez(target, **found, variation=np.zeros(len(found["event"])))
