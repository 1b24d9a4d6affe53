#include "modelkeep/error.h"

#include <fmt/format.h>

#include <utility>

namespace modelkeep {

struct Error::Parts {
  Parts(std::string problem_text, ErrorPlace where)
      : problem(std::move(problem_text)), place(std::move(where)) {
    if (!place.file.empty()) message += place.file + ": ";
    if (place.offset) message += fmt::format("byte {}: ", *place.offset);
    if (!place.field.empty()) message += place.field + ": ";
    message = printable(message + problem);
  }

  std::string problem;
  ErrorPlace place;
  std::string message;
};

Error::Error(std::string problem, ErrorPlace place)
    : parts_(std::make_shared<const Parts>(std::move(problem), std::move(place))) {}

const char* Error::what() const noexcept { return parts_->message.c_str(); }
const std::string& Error::problem() const noexcept { return parts_->problem; }
const ErrorPlace& Error::place() const noexcept { return parts_->place; }

void Error::relocate(ErrorPlace place) {
  parts_ = std::make_shared<const Parts>(problem(), std::move(place));
}

IoError::IoError(std::string_view action, std::error_code code, std::string file)
    : Error(fmt::format("{}: {}", action, code.message()), {.file = std::move(file)}), code_(code) {}

InvalidCell::InvalidCell(std::string problem, std::size_t row, std::size_t column)
    : InvalidInput(std::move(problem), {.field = fmt::format("row {}, column {}", row, column)}),
      row_(row),
      column_(column) {}

}  // namespace modelkeep
