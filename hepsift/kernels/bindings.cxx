#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "folds.h"
#include "python_errors.h"
#include "root_io.h"
#include "trees.h"

namespace py = pybind11;

PYBIND11_MODULE(_core, module) {
  hepsift::translate_errors();
  module.def("fold_of", py::vectorize(hepsift::fold_of));
  module.attr("FILE_TITLE") = hepsift::file_title();
  using Column = std::tuple<std::string, py::array, std::string>;
  py::class_<hepsift::TreeWriter>(module, "TreeWriter")
      .def(py::init<std::string, bool, int>())
      .def("close", &hepsift::TreeWriter::close)
      .def("append", [](hepsift::TreeWriter &self, const std::string &tree,
                        const std::vector<Column> &columns) {
        std::vector<hepsift::ColumnView> views;
        for (const auto &[name, values, counter] : columns)
          views.push_back({name, py::str(values.dtype()), counter,
                           static_cast<const char *>(values.data()), std::size_t(values.size())});
        self.append(tree, views);
      });
  module.def("read", [](const std::string &path, const std::string &tree,
                        const std::set<std::string> &wanted) {
    py::dict columns;
    for (const auto &[name, type, bytes] : hepsift::read_flat_tree(path, tree, wanted)) {
      const py::dtype dtype(type);
      columns[py::str(name)] = py::array(dtype, bytes.size() / dtype.itemsize(), bytes.data());
    }
    return columns;
  });
}
