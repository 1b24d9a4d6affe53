#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "modelkeep/export.h"

namespace modelkeep {

/// Where an error lies: the file, the offset of the byte in it, and the path of the field, such as
/// "layers[2].bias". Parts that do not apply are empty.
struct ErrorPlace {
  std::string file = {};
  std::optional<std::uint64_t> offset = {};
  std::string field = {};
};

/// Names the class of an error, for code that passes errors on to another language or sorts them in a switch.
/// Each value stands for the class of the same name below, and `other` for a plain Error.
enum class ErrorCategory : std::uint8_t {
  other,
  io,
  unsupported_format,
  corrupt_file,
  structure_mismatch,
  shape_mismatch,
  invalid_input,
  invalid_cell,
  cancelled,
};

/// The base of every error that the library throws. `what()` reads "file: byte 78: field: problem", without
/// the parts that do not apply. Control characters in it are escaped, so it is safe to print.
class MODELKEEP_API Error : public std::exception {
 public:
  explicit Error(std::string problem, ErrorPlace place = {});

  [[nodiscard]] const char* what() const noexcept override;
  /// What is wrong, without the place. Unlike `what()`, it may quote text from a file unescaped.
  [[nodiscard]] const std::string& problem() const noexcept;
  [[nodiscard]] const ErrorPlace& place() const noexcept;
  [[nodiscard]] virtual ErrorCategory category() const noexcept { return ErrorCategory::other; }

  /// Replaces the place. A caller that knows more, such as the file's name, does this and then rethrows.
  void relocate(ErrorPlace place);

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

/// The operating system refused to read or write.
class MODELKEEP_API IoError : public Error {
 public:
  /// The problem reads "action: reason", such as "cannot open: No such file or directory".
  IoError(std::string_view action, std::error_code code, std::string file);
  [[nodiscard]] std::error_code code() const noexcept { return code_; }
  [[nodiscard]] ErrorCategory category() const noexcept override { return ErrorCategory::io; }

 private:
  std::error_code code_;
};

/// This release does not know the format, version, kind or field, or the format being written cannot hold
/// the model.
class MODELKEEP_API UnsupportedFormat : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCategory category() const noexcept override { return ErrorCategory::unsupported_format; }
};

/// A file of a known format whose bytes break its rules.
class MODELKEEP_API CorruptFile : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCategory category() const noexcept override { return ErrorCategory::corrupt_file; }
};

/// The data is undamaged, but is not what the caller asked for: another kind of model, another dtype, or
/// weights that belong to a different network.
class MODELKEEP_API StructureMismatch : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCategory category() const noexcept override { return ErrorCategory::structure_mismatch; }
};

/// A StructureMismatch in which a tensor has the wrong shape.
class MODELKEEP_API ShapeMismatch : public StructureMismatch {
 public:
  using StructureMismatch::StructureMismatch;
  [[nodiscard]] ErrorCategory category() const noexcept override { return ErrorCategory::shape_mismatch; }
};

/// A wrong argument, parameter or input row.
class MODELKEEP_API InvalidInput : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCategory category() const noexcept override { return ErrorCategory::invalid_input; }
};

/// One input value that a model cannot take. Both indices count from 0.
class MODELKEEP_API InvalidCell : public InvalidInput {
 public:
  InvalidCell(std::string problem, std::size_t row, std::size_t column);
  [[nodiscard]] std::size_t row() const noexcept { return row_; }
  [[nodiscard]] std::size_t column() const noexcept { return column_; }
  [[nodiscard]] ErrorCategory category() const noexcept override { return ErrorCategory::invalid_cell; }

 private:
  std::size_t row_;
  std::size_t column_;
};

/// `WorkOptions::should_stop` asked for the work to end.
class MODELKEEP_API Cancelled : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCategory category() const noexcept override { return ErrorCategory::cancelled; }
};

/// `text` with control characters and invalid UTF-8 escaped, so that a terminal shows it as text.
[[nodiscard]] MODELKEEP_API std::string printable(std::string_view text);

}  // namespace modelkeep
