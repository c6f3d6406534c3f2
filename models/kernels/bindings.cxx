#include <dlfcn.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "byte_forest.h"
#include "dense.h"
#include "distance_sums.h"
#include "rbdt.h"
#include "sofie_graph.h"
#include "tree_scores.h"

namespace py = pybind11;
using namespace hepsift;

namespace {

using MakeEngine = Engine *(*)(const std::string &, int);

// `engine` is "forest", "rbdt", "dense" or the path of a compiled SOFIE network.
MakeEngine find_engine(const std::string &engine) {
  if (engine == "forest") return make_fastest_forest;
  if (engine == "dense") return make_engine<Dense>;
  if (engine == "rbdt") return make_engine<Rbdt>;
  void *library = dlopen(engine.c_str(), RTLD_NOW);
  if (!library) throw std::runtime_error(dlerror());
  return *static_cast<MakeEngine *>(dlsym(library, "hepsift_make_engine"));
}

template <class T>
using Array = py::array_t<T, py::array::c_style>;

template <class Real>
auto bound_distance_sums(Array<Real> features, Array<bool> members, Array<Real> targets,
                         Array<Real> target_means) {
  const std::size_t width = features.shape(0), events = features.shape(1);
  std::vector<double> row_sums(events * kCoalitions), products(kTargets * kCoalitions);
  {
    py::gil_scoped_release released;
    distance_sums<Real>(
        {features.data(), members.data(), targets.data(), target_means.data(), width, events},
        row_sums.data(), products.data());
  }
  return std::pair(Array<double>({int(events), kCoalitions}, row_sums.data()),
                   Array<double>({kTargets, kCoalitions}, products.data()));
}

}  // namespace

PYBIND11_MODULE(_models, module) {
  module.def("generate_network", &generate_network);
  module.attr("COALITIONS") = kCoalitions;
  module.attr("TARGETS") = kTargets;
  module.def("distance_sums", bound_distance_sums<float>);
  module.def("distance_sums", bound_distance_sums<double>);
  py::class_<WantedScore>(module, "WantedScore")
      .def(py::init<const Classifier *, std::vector<float>>());
  module.def("score_tree", [](const std::string &path, const std::string &tree,
                              const std::string &key, const std::vector<WantedScore> &wanted) {
    py::list arrays;
    for (const auto &scores : score_tree(path, tree, key, wanted))
      arrays.append(Array<double>(scores.size(), scores.data()));
    return arrays;
  });
  py::class_<Classifier>(module, "Classifier")
      .def(py::init([](const std::string &folder, const std::string &engine) {
        return std::make_unique<Classifier>(folder, find_engine(engine));
      }))
      .def("features", &Classifier::features)
      .def("address",
           [](const Classifier &self) { return reinterpret_cast<std::uintptr_t>(&self); })
      .def("score",
           [](const Classifier &self, std::uint64_t key,
              py::array_t<float, py::array::c_style> row) {
             return self.score_row(key, row.data());
           })
      .def("scores", [](const Classifier &self, py::array_t<std::uint64_t, py::array::c_style> keys,
                        py::array_t<float, py::array::c_style> rows) {
        py::array_t<double> out(keys.size());
        double *scores = out.mutable_data();
        {
          py::gil_scoped_release released;
          self.scores(keys.data(), rows.data(), keys.size(), scores);
        }
        return out;
      });
}
