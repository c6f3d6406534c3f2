#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

#include "graph.h"
#include "python_errors.h"
#include "root_io.h"

namespace py = pybind11;
using namespace hepsift;

namespace {

struct Opener {
  std::function<std::unique_ptr<Input>()> open;
};

template <class T>
py::array_t<T> to_array(const std::vector<T> &values) {
  return py::array_t<T>(values.size(), values.data());
}

template <class T>
std::vector<T> to_vector(const py::handle &column) {
  const auto values = column.cast<py::array_t<T, py::array::c_style>>();
  return {values.data(), values.data() + values.size()};
}

// For each name: the values at `entries`, and for an array also their counts.
py::dict read_branches(const Opener &opener, const std::vector<std::string> &names,
                       const py::array_t<Entry, py::array::c_style> &entries) {
  const auto input = opener.open();
  const auto schema = input->schema();
  py::dict found;
  for (const auto &name : names) {
    const auto stored = schema.at(name) == "?it holds text" ? "uint8[]" : schema.at(name);
    for_each_number_type([&]<class T>(T, const std::string &type, char) {
      if (stored != type && stored != type + "[]") return false;
      const auto branch = input->branch(name);
      RVec<T> values;
      std::vector<std::int32_t> counts;
      for (const Entry entry : std::span(entries.data(), entries.size())) {
        if (stored == type) {
          values.push_back(branch->scalar<T>(entry));
          continue;
        }
        Branch::View view;
        branch->view<T>(entry, view);
        counts.push_back(view.length);
        values.append(static_cast<const T *>(view.items),
                      static_cast<const T *>(view.items) + view.length);
      }
      found[py::str(name)] =
          py::make_tuple(py::array(py::dtype(type), values.size(), values.data()),
                         stored == type ? py::object(py::none()) : py::object(to_array(counts)));
      return true;
    });
  }
  return found;
}

}  // namespace

PYBIND11_MODULE(_selections, module) {
  translate_errors();
  module.def("warm_up", &warm_up);
  module.def("list_trees", &list_trees);

  py::class_<Opener>(module, "Opener")
      .def("describe",
           [](const Opener &self) {
             const auto input = self.open();
             return std::tuple(input->entries(), input->schema(), input->clusters());
           })
      .def("read", &read_branches);
  module.def("joined", [](std::vector<Opener> openers, std::vector<std::string> absent) {
    return Opener{[=] {
      std::vector<std::unique_ptr<Input>> inputs;
      for (const auto &opener : openers) inputs.push_back(opener.open());
      return join_inputs(std::move(inputs), absent);
    }};
  });
  module.def("root_file", [](std::string path, std::string name, bool is_ntuple,
                             std::optional<double> missing) {
    return Opener{[=] { return (is_ntuple ? open_ntuple : open_tree)(path, name, missing); }};
  });
  module.def("table", [](Entry rows, const py::dict &columns) {
    auto table = std::make_shared<Table>(rows);
    for (const auto &[key, column] : columns) {
      const auto name = key.cast<std::string>();
      if (py::isinstance<py::list>(column))
        table->texts[name] = column.cast<std::vector<std::string>>();
      else if (column.cast<py::array>().dtype().kind() == 'i')
        table->integers[name] = to_vector<long long>(column);
      else
        table->numbers[name] = to_vector<double>(column);
    }
    return Opener{[=] { return open_table(table); }};
  });

  py::class_<Plan>(module, "Plan")
      .def(py::init<std::string, decltype(Plan::branches), std::vector<std::string>,
                    std::map<std::string, int>, std::vector<std::string>>());
  py::class_<FileRange>(module, "FileRange")
      .def(py::init([](std::string path, const Opener &opener, Entry begin, Entry end) {
        return FileRange{path, opener.open, begin, end};
      }));

  module.def(
      "select", [](const Plan &plan, const FileRange &range, const Cuts &cuts, const Axes &axes) {
        const auto selected = [&] {
          py::gil_scoped_release released;
          return select_events(plan, range, cuts, axes);
        }();
        py::list tallies;
        for (const auto &tally : selected.tallies)
          tallies.append(py::make_tuple(tally.events, tally.weights, tally.squares));
        py::list rows;
        for (const auto &[keys, weights, values] : selected.rows)
          rows.append(py::make_tuple(to_array(keys), to_array(weights), to_array(values)));
        return py::make_tuple(tallies, rows, selected.histograms, selected.non_finite_branches);
      });
  // PyROOT adopts the node by its address.
  module.def("new_frame",
             [](const Plan &plan, const std::vector<FileRange> &ranges, const Cuts &cuts) {
               return reinterpret_cast<std::uintptr_t>(
                   new ROOT::RDF::RNode(selection_frame(plan, ranges, cuts)));
             });
}
