"""ADL queries 5 to 8 in plain RDataFrame: queries_rdataframe.py FILE OUT CORES QUERY."""

import sys

import numpy as np
import ROOT

HELPERS = """
#include <Math/Vector4D.h>
using F = const ROOT::RVecF &;
using I = const ROOT::RVecI &;
using Vectors = ROOT::RVec<ROOT::Math::XYZTVector>;
Vectors vectors(F pt, F eta, F phi, F mass) {
  Vectors made(pt.size());
  for (size_t i = 0; i < pt.size(); ++i)
    made[i] = ROOT::Math::PtEtaPhiMVector(pt[i], eta[i], phi[i], mass[i]);
  return made;
}
bool has_pair(const Vectors &p, I charge) {
  for (size_t i = 0; i < p.size(); ++i)
    for (size_t j = i + 1; j < p.size(); ++j)
      if (charge[i] != charge[j] && std::abs((p[i] + p[j]).M() - 90) < 30) return true;
  return false;
}
std::pair<double, float> best_triplet(const Vectors &p, F tag) {
  size_t a = 0, b = 1, c = 2;
  double least = 1e30;
  for (size_t i = 0; i < p.size(); ++i)
    for (size_t j = i + 1; j < p.size(); ++j)
      for (size_t k = j + 1; k < p.size(); ++k)
        if (double off = std::abs((p[i] + p[j] + p[k]).M() - 172.5); off < least)
          least = off, a = i, b = j, c = k;
  return {(p[a] + p[b] + p[c]).Pt(), std::max({tag[a], tag[b], tag[c]})};
}
bool near(float eta, float phi, F pts, F etas, F phis) {
  for (size_t i = 0; i < pts.size(); ++i)
    if (float d_eta = eta - etas[i], d_phi = ROOT::VecOps::DeltaPhi(phi, phis[i]);
        pts[i] > 10 && d_eta * d_eta + d_phi * d_phi < 0.16) return true;
  return false;
}
double clean_sum(F pt, F eta, F phi, F e_pt, F e_eta, F e_phi, F m_pt, F m_eta, F m_phi) {
  double sum = 0;
  for (size_t i = 0; i < pt.size(); ++i)
    if (pt[i] > 30 && !near(eta[i], phi[i], e_pt, e_eta, e_phi) &&
        !near(eta[i], phi[i], m_pt, m_eta, m_phi)) sum += pt[i];
  return sum;
}
double third_mt(const Vectors &p, I charge, size_t electrons, double met, double met_phi) {
  size_t a = 0, b = 0, third = p.size();
  double least = 1e30;
  for (size_t i = 0; i < p.size(); ++i)
    for (size_t j = i + 1; j < (i < electrons ? electrons : p.size()); ++j)
      if (charge[i] != charge[j])
        if (double off = std::abs((p[i] + p[j]).M() - 91.2); off < least) least = off, a = i, b = j;
  if (a == b) return -1;
  for (size_t i = 0; i < p.size(); ++i)
    if (i != a && i != b && (third == p.size() || p[i].Perp2() > p[third].Perp2())) third = i;
  return std::sqrt(2 * p[third].Pt() * met * (1 - std::cos(p[third].Phi() - met_phi)));
}
"""


def fields(name: str, count: int = 4) -> str:
    return ", ".join(f"{name}_{field}" for field in ["pt", "eta", "phi", "mass"][:count])


source, target, cores, number = sys.argv[1:]
if int(cores) > 1:
    ROOT.EnableImplicitMT(int(cores))
ROOT.gInterpreter.Declare("#pragma cling optimize(3)\n" + HELPERS)
frame, drawn = ROOT.RDataFrame("Events", source), {"x": 200}
if number == "5":
    frame = frame.Filter("nMuon >= 2").Filter(f"has_pair(vectors({fields('Muon')}), Muon_charge)")
    drawn = {"MET_pt": 200}
elif number == "6":
    best = f"best_triplet(vectors({fields('Jet')}), Jet_btagCSVV2)"
    frame = frame.Filter("nJet >= 3").Define("best", best)
    frame, drawn = frame.Define("x", "best.first").Define("y", "best.second"), {"x": 200, "y": 1}
elif number == "7":
    arguments = ", ".join(fields(name, 3) for name in ("Jet", "Electron", "Muon"))
    frame = frame.Define("x", f"clean_sum({arguments})")
else:
    leptons = f"Concatenate(vectors({fields('Electron')}), vectors({fields('Muon')}))"
    arguments = f"{leptons}, Concatenate(Electron_charge, Muon_charge), nElectron, MET_pt, MET_phi"
    frame = frame.Filter("nElectron + nMuon >= 3").Define("x", f"third_mt({arguments})")
booked = [frame.Histo1D((name, "", 100, 0, high), name) for name, high in drawn.items()]
np.save(target, [[h.GetBinContent(i) for i in range(1, 101)] for h in booked])
