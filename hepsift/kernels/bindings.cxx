#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "folds.h"
#include "trees.h"

namespace py = pybind11;

PYBIND11_MODULE(_core, module) {
  module.def("fold_of", py::vectorize(hepsift::fold_of));
  using Column = std::tuple<std::string, py::array, std::string>;
  module.def("write", [](const std::string &path,
                         const std::map<std::string, std::vector<Column>> &trees, bool lzma) {
    hepsift::Trees views;
    for (const auto &[tree, columns] : trees)
      for (const auto &[name, values, counter] : columns)
        views[tree].push_back({name, py::str(values.dtype()), counter,
                               static_cast<const char *>(values.data()),
                               std::size_t(values.size())});
    hepsift::write_trees(path, views, lzma);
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
