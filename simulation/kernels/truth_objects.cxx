#include "truth_objects.h"

#include <fastjet/ClusterSequence.hh>

#include "signature.h"

namespace hepsift {
namespace {

using Pythia8::Event;
using Pythia8::Vec4;

constexpr double kCalorimeterEta = 4.9, kLeptonEta = 3.0, kIsolationCone = 0.4;
constexpr double kFlavourTagPt = 5;

bool is_decay_product(const Pythia8::Particle &particle) { return particle.statusAbs() / 10 == 9; }

int heaviest_quark(const Pythia8::Particle &particle) {
  return particle.isHadron() ? std::abs(particle.particleDataEntry().heaviestQuark()) : 0;
}

// 0 if prompt, else 5, 4 or 3 for the decay of a bottom, charm or lighter hadron.
int origin(const Event &event, int index) {
  int flavour = 0;
  while (is_decay_product(event[index])) {
    index = event[index].mother1();
    if (event[index].isHadron()) flavour = std::max({flavour, 3, heaviest_quark(event[index])});
  }
  return flavour;
}

bool descends_from(const Event &event, int index, int ancestor) {
  while (index != ancestor && is_decay_product(event[index])) index = event[index].mother1();
  return index == ancestor;
}

void append_momentum(const std::string &collection, const Vec4 &p, Branches &out) {
  out[collection + "_pt"].push_back(p.pT());
  out[collection + "_eta"].push_back(p.eta());
  out[collection + "_phi"].push_back(p.phi());
  out[collection + "_mass"].push_back(std::max(0.0, p.mCalc()));
}

void append_leptons(const Event &event, const std::vector<int> &visible, const std::string &name,
                    int flavour, const ObjectSettings &settings, Branches &out) {
  std::vector<std::pair<int, Vec4>> leptons;
  Vec4 p;
  for (int i = 0; i < event.size(); ++i)
    if (event[i].idAbs() == flavour && lepton_momentum(event, i, settings.visible_taus, p) &&
        p.pT() >= settings.lepton_pt && std::abs(p.eta()) < kLeptonEta)
      leptons.emplace_back(i, p);
  std::ranges::stable_sort(leptons, {}, [](const auto &lepton) { return -lepton.second.pT(); });

  out["n" + name].push_back(leptons.size());
  for (const auto &[index, momentum] : leptons) {
    double nearby_pt = 0;
    for (int other : visible)
      if (REtaPhi(event[other].p(), momentum) < kIsolationCone &&
          !descends_from(event, other, index))
        nearby_pt += event[other].pT();
    append_momentum(name, momentum, out);
    if (flavour != kTau) out[name + "_mass"].back() = event[index].m0();
    out[name + "_charge"].push_back(event[index].charge());
    out[name + "_relIso"].push_back(nearby_pt / momentum.pT());
    out[name + "_origin"].push_back(origin(event, index));
  }
}

void append_jets(const Event &event, const std::vector<int> &visible,
                 const ObjectSettings &settings, Branches &out) {
  std::vector<fastjet::PseudoJet> inputs;
  for (int i : visible)
    inputs.emplace_back(event[i].px(), event[i].py(), event[i].pz(), event[i].e());
  fastjet::ClusterSequence clustering(inputs, {fastjet::antikt_algorithm, settings.jet_radius});
  const auto jets = sorted_by_pt(clustering.inclusive_jets(settings.jet_pt));

  out["nJet"].push_back(jets.size());
  for (const auto &jet : jets) {
    const Vec4 p(jet.px(), jet.py(), jet.pz(), jet.e());
    int flavour = 0;
    for (int i = 0; i < event.size(); ++i)
      if (heaviest_quark(event[i]) > 3 && event[i].pT() > kFlavourTagPt &&
          REtaPhi(event[i].p(), p) < settings.jet_radius)
        flavour = std::max(flavour, heaviest_quark(event[i]));
    append_momentum("Jet", p, out);
    out["Jet_hadronFlavour"].push_back(flavour);
  }
}

}  // namespace

void append_objects(const Event &event, const ObjectSettings &settings, Branches &out) {
  std::vector<int> visible;
  Vec4 missing;
  for (int i = 0; i < event.size(); ++i)
    if (event[i].isFinal() && event[i].isVisible() && std::abs(event[i].eta()) < kCalorimeterEta) {
      visible.push_back(i);
      missing -= event[i].p();
    }
  append_leptons(event, visible, "Electron", kElectron, settings, out);
  append_leptons(event, visible, "Muon", kMuon, settings, out);
  append_leptons(event, visible, "Tau", kTau, settings, out);
  append_jets(event, visible, settings, out);
  out["MET_pt"].push_back(missing.pT());
  out["MET_phi"].push_back(missing.phi());
}

}  // namespace hepsift
