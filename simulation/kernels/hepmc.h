// Reads events that another generator has showered and decayed.
#pragma once

#include "truth_objects.h"

namespace hepsift {

// Of a HepMC 2 or 3 text file: the branches, and the last event's cross section in pb, or 0.
std::pair<Branches, double> read_hepmc(const std::string &path, const ObjectSettings &settings);

}  // namespace hepsift
