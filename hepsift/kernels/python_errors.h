#pragma once

#include <pybind11/pybind11.h>

#include <stdexcept>

namespace hepsift {

// ROOT's messages can quote a damaged file, whose bytes need not be text.
inline void translate_errors() {
  namespace py = pybind11;
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const py::builtin_exception &) {
      throw;
    } catch (const std::runtime_error &error) {
      py::set_error(PyExc_RuntimeError, py::bytes(error.what()).attr("decode")("utf-8", "replace"));
    }
  });
}

}  // namespace hepsift
