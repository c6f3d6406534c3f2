"""The sneutrino selection in plain RDataFrame: select_rdataframe.py FILE OUT.npz CORES."""

import sys

import numpy as np
import ROOT

LIMITS = {"Electron": (15, 2.5), "Muon": (15, 2.5), "Tau": (15, 2.5), "Jet": (20, 2.8)}
OVERLAPS = [
    ("Jet", "Electron", 0.2), ("Jet", "Muon", 0.2), ("Jet", "Tau", 0.2), ("Electron", "Jet", 0.4),
    ("Muon", "Jet", 0.4), ("Tau", "Jet", 0.4), ("Electron", "Tau", 0.4), ("Muon", "Tau", 0.4),
]  # fmt: skip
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
"""

source, target, cores = sys.argv[1:]
if int(cores) > 1:
    ROOT.EnableImplicitMT(int(cores))
ROOT.gInterpreter.Declare("#pragma cling optimize(3)\n" + HELPERS)
frame = ROOT.RDataFrame("Events", source).Filter("nTau >= 2 && nMuon >= 1")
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
np.savez(target, **frame.AsNumpy(["event", "genWeight", "MET_pt", "MET_phi", *columns]))
