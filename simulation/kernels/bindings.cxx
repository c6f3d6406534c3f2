#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "generator.h"
#include "hepmc.h"

namespace py = pybind11;
using namespace hepsift;

PYBIND11_MODULE(_pythia, module) {
  py::class_<Signature>(module, "Signature").def(py::init<std::vector<int>, double, double>());
  py::class_<RouletteRule>(module, "RouletteRule").def(py::init<Signature, double>());
  py::class_<DecayFilter>(module, "DecayFilter").def(py::init<Signature, int, int, double>());
  py::class_<ObjectSettings>(module, "ObjectSettings")
      .def(py::init<double, double, double, bool>());
  py::class_<VariationSettings>(module, "VariationSettings")
      .def(py::init<std::map<std::string, std::string>, bool>());
  module.def("read_hepmc", &read_hepmc);
  py::class_<Generator>(module, "Generator")
      .def(py::init<std::vector<std::string>, std::string, std::string, ObjectSettings,
                    std::vector<RouletteRule>, std::optional<DecayFilter>, VariationSettings>())
      .def("generate", &Generator::generate, py::call_guard<py::gil_scoped_release>())
      .def("shower_file", &Generator::shower_file, py::call_guard<py::gil_scoped_release>())
      .def("branches", &Generator::branches)
      .def("sum_of_weights", &Generator::sum_of_weights)
      .def("hard_events", &Generator::hard_events)
      .def("cross_section_pb", &Generator::cross_section_pb);
}
