#include <dlfcn.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "forest.h"
#include "rbdt.h"
#include "sofie_graph.h"

namespace py = pybind11;
using namespace hepsift;

namespace {

using MakeEngine = Engine *(*)(const std::string &, int);

// `engine` is "hepsift", "rbdt" or the path of a compiled network.
MakeEngine find_engine(const std::string &engine) {
  if (engine == "hepsift") return make_engine<Forest>;
  if (engine == "rbdt") return make_engine<Rbdt>;
  void *library = dlopen(engine.c_str(), RTLD_NOW);
  if (!library) throw std::runtime_error(dlerror());
  return *static_cast<MakeEngine *>(dlsym(library, "hepsift_make_engine"));
}

}  // namespace

PYBIND11_MODULE(_models, module) {
  module.def("generate_network", &generate_network);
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
