#include "hepmc.h"

#include <HepMC3/GenEvent.h>
#include <HepMC3/GenParticle.h>
#include <HepMC3/GenVertex.h>
#include <HepMC3/ReaderFactory.h>
#include <Pythia8/Pythia.h>

#include <fastjet/ClusterSequence.hh>
#include <set>

#include "signature.h"

namespace hepsift {
namespace {

using Particle = HepMC3::ConstGenParticlePtr;

// Keeps what the objects depend on: stable particles, and the hadrons and taus that led to them.
class DecayTree {
 public:
  DecayTree(const HepMC3::GenEvent &source, Pythia8::Pythia &pythia)
      : event_(pythia.event), table_(pythia.particleData) {
    event_.reset();
    event_.append(90, -11, 0, 0, 0., 0., 0., 0., 0.);
    std::vector<Particle> decay_products;
    for (const auto &particle : source.particles())
      if (is_kept(particle)) collect_products(particle, decay_products);
    const std::set<Particle> has_parent(decay_products.begin(), decay_products.end());
    seen_.clear();
    for (const auto &particle : source.particles())
      if (is_kept(particle) && !has_parent.contains(particle))
        add_products(particle, add(particle, 0));
  }

 private:
  bool is_kept(const Particle &particle) const {
    if (particle->status() == 1) return true;
    if (particle->status() != 2 || particle->parents().empty()) return false;
    const auto is_copy = [&](const Particle &child) { return child->pid() == particle->pid(); };
    return (particle->abs_pid() == kTau || table_.isHadron(particle->pid())) &&
           std::ranges::none_of(particle->children(), is_copy);
  }

  void collect_products(const Particle &parent, std::vector<Particle> &products) {
    for (const auto &child : parent->children()) {
      if (!seen_.insert(child).second) continue;
      if (is_kept(child))
        products.push_back(child);
      else
        collect_products(child, products);
    }
  }

  int add(const Particle &particle, int mother) {
    const auto &p = particle->momentum();
    const int status = (mother ? 91 : 83) * (particle->status() == 1 ? 1 : -1);
    return event_.append(particle->pid(), status, mother, 0, 0, 0, 0, 0, p.px(), p.py(), p.pz(),
                         p.e(), particle->generated_mass());
  }

  void add_products(const Particle &parent, int index) {
    std::vector<Particle> products;
    collect_products(parent, products);
    const int first = event_.size();
    for (const auto &product : products) add(product, index);
    if (!products.empty()) event_[index].daughters(first, event_.size() - 1);
    for (std::size_t i = 0; i < products.size(); ++i) add_products(products[i], first + i);
  }

  Pythia8::Event &event_;
  Pythia8::ParticleData &table_;
  std::set<Particle> seen_;
};

}  // namespace

std::pair<Branches, double> read_hepmc(const std::string &path, const ObjectSettings &settings) {
  fastjet::ClusterSequence::set_fastjet_banner_stream(nullptr);
  Pythia8::Pythia pythia("", false);
  pythia.event.init("", &pythia.particleData);
  const auto reader = HepMC3::deduce_reader(path);
  if (!reader) throw std::runtime_error("it is not a HepMC file");
  Branches branches;
  double cross_section = 0;
  for (HepMC3::GenEvent event; reader->read_event(event) && !event.particles().empty();
       event.clear()) {
    event.set_units(HepMC3::Units::GEV, HepMC3::Units::MM);
    const DecayTree tree(event, pythia);
    branches["genWeight"].push_back(event.weights().empty() ? 1 : event.weights()[0]);
    append_objects(pythia.event, settings, branches);
    if (const auto stated = event.cross_section()) cross_section = stated->xsec();
  }
  return {branches, cross_section};
}

}  // namespace hepsift
