#pragma once

#include <nanobind/nanobind.h>

namespace modelkeep::python {

namespace nb = nanobind;

void translate_errors();
/// Makes the library hand URLs to python/modelkeep/_storage.py.
void serve_urls();
void bind_borrowed(nb::module_& module);
void bind_model(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_files(nb::module_& module);
void bind_checks(nb::module_& module);
void bind_checkpoints(nb::module_& module);
void bind_esn(nb::module_& module);
void bind_fit(nb::module_& module);
void bind_sequential(nb::module_& module);

}  // namespace modelkeep::python
