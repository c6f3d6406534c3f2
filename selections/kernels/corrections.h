// Calls correctionlib with checked arguments. Only configs with `corrections` include this.
#pragma once

#include <correction.h>

#include <sstream>

#include "functions.h"

namespace hepsift {

template <class Wanted, class Given>
correction::Variable::Type correction_input(const Given &given) {
  static_assert(!is_list<Given>,
                "a correction takes one object's values. Call it under that object's `define`");
  static_assert(
      std::is_same_v<Wanted, std::string> == std::is_same_v<Given, std::string_view>,
      "a correction got text for a number, or a number for text. Check its inputs' order");
  if constexpr (std::is_integral_v<Wanted> && std::is_floating_point_v<Given>)
    if (given != std::floor(given)) throw std::runtime_error("a whole number is needed");
  if constexpr (std::is_floating_point_v<Given>)
    if (std::isnan(given)) throw std::runtime_error("a value is missing");
  return Wanted(given);
}

template <auto load, class... Wanted, class... Given>
double correct(const char *usage, std::initializer_list<const char *> names,
               const Given &...given) {
  const auto &loaded = load();
  try {
    return loaded.evaluate({correction_input<Wanted>(given)...});
  } catch (const std::exception &error) {
    std::ostringstream message;
    auto name = names.begin();
    ((message << (name == names.begin() ? "" : ", ") << *name << " = " << given, ++name), ...);
    throw std::runtime_error(usage + (" has no value for " + message.str()) + " (" + error.what() +
                             ")");
  }
}

}  // namespace hepsift
