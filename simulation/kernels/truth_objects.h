// Turns a generated event into leptons, anti-kT jets and missing momentum.
#pragma once

#include <Pythia8/Event.h>

#include <map>
#include <string>
#include <vector>

namespace hepsift {

// Branch name to values. A collection `X` has its counts in `nX` and its fields in `X_<field>`.
using Branches = std::map<std::string, std::vector<double>>;

struct ObjectSettings {
  double lepton_pt, jet_pt, jet_radius;
  bool visible_taus;
};

void append_objects(const Pythia8::Event &event, const ObjectSettings &settings, Branches &out);

}  // namespace hepsift
