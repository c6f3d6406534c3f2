// Counting leptons by flavour and charge, and asking whether an event has the wanted ones.
#pragma once

#include <Pythia8/Event.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace hepsift {

constexpr int kElectron = 11, kMuon = 13, kTau = 15;

using LeptonCounts = std::array<int, 6>;

inline int lepton_slot(int pdg_id) { return std::abs(pdg_id) - kElectron + (pdg_id < 0); }

// A set of leptons, or its charge conjugate, within an acceptance.
struct Signature {
  LeptonCounts wanted{};
  double min_pt, max_eta;

  Signature(const std::vector<int> &pdg_ids, double min_pt, double max_eta)
      : min_pt(min_pt), max_eta(max_eta) {
    for (int id : pdg_ids) ++wanted[lepton_slot(id)];
  }

  void count(int pdg_id, const Pythia8::Vec4 &p, LeptonCounts &counts) const {
    if (p.pT() < min_pt || std::abs(p.eta()) > max_eta) return;
    LeptonCounts one{};
    one[lepton_slot(pdg_id)] = 1;
    counts = add(counts, one);
  }

  // Saturates, so that outcomes which are alike for this signature compare equal.
  LeptonCounts add(LeptonCounts a, const LeptonCounts &b) const {
    for (int i = 0; i < 6; ++i) a[i] = std::min(a[i] + b[i], std::max(wanted[i], wanted[i ^ 1]));
    return a;
  }

  int missing(const LeptonCounts &counts) const {
    int direct = 0, conjugate = 0;
    for (int i = 0; i < 6; ++i) {
      direct += std::max(0, wanted[i] - counts[i]);
      conjugate += std::max(0, wanted[i] - counts[i ^ 1]);
    }
    return std::min(direct, conjugate);
  }
};

// The momentum that a detector would assign, if this is an electron, a muon or a hadronic tau.
inline bool lepton_momentum(const Pythia8::Event &event, int index, bool visible_taus,
                            Pythia8::Vec4 &p) {
  const auto &particle = event[index];
  p = particle.p();
  if (particle.idAbs() == kElectron || particle.idAbs() == kMuon) return particle.isFinal();
  if (particle.idAbs() != kTau || particle.isFinal()) return false;
  bool has_hadron = false;
  for (int d : particle.daughterList()) {
    has_hadron |= event[d].isHadron();
    if (visible_taus && event[d].idAbs() == kTau + 1) p -= event[d].p();
  }
  return has_hadron;
}

}  // namespace hepsift
