// Turns the library's errors into Python exceptions: an IoError into OSError, and any other into the class of
// the same name in python/modelkeep/_errors.py.

#include <nanobind/stl/optional.h>

#include <exception>

#include "bindings.h"
#include "modelkeep/error.h"
#include "text.h"

namespace modelkeep::python {
namespace {

const char* class_name(const Error& error) {
  switch (error.category()) {
    case ErrorCategory::unsupported_format: return "UnsupportedFormat";
    case ErrorCategory::corrupt_file: return "CorruptFile";
    case ErrorCategory::structure_mismatch: return "StructureMismatch";
    case ErrorCategory::shape_mismatch: return "ShapeMismatch";
    case ErrorCategory::invalid_input: return "InvalidInput";
    case ErrorCategory::invalid_cell: return "InvalidCell";
    default: return "Error";
  }
}

nb::object text_or_none(const std::string& text) {
  return text.empty() ? nb::none() : nb::object(to_str(text));
}

nb::object to_exception(const Error& error) {
  const ErrorPlace& place = error.place();
  if (const auto* io = dynamic_cast<const IoError*>(&error)) {
    // OSError picks its subclass from the number.
    return nb::handle(PyExc_OSError)(io->code().value(), to_str(error.problem()), text_or_none(place.file));
  }
  nb::object exception =
      nb::module_::import_("modelkeep._errors").attr(class_name(error))(to_str(error.what()));
  exception.attr("problem") = to_str(error.problem());
  exception.attr("file") = text_or_none(place.file);
  exception.attr("offset") = place.offset;
  exception.attr("field") = text_or_none(place.field);
  if (const auto* cell = dynamic_cast<const InvalidCell*>(&error)) {
    exception.attr("row") = cell->row();
    exception.attr("column") = cell->column();
  }
  return exception;
}

}  // namespace

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const nb::object exception = to_exception(error);
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
  });
}

}  // namespace modelkeep::python
