#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <vector>

namespace modelkeep::python {

namespace nb = nanobind;

// Bytes that are not UTF-8 cross as lone surrogates, as they do in Python's file names.

[[nodiscard]] nb::str to_str(std::string_view text);
[[nodiscard]] nb::list to_strs(const std::vector<std::string>& texts);
[[nodiscard]] std::string from_str(nb::handle text);

}  // namespace modelkeep::python
