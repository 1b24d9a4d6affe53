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

/// Where an error lies. Parts that do not apply are empty.
struct ErrorPlace {
  std::string file = {};
  std::optional<std::uint64_t> offset = {};
  std::string field = {};
};

/// The base of every error. `what()` reads "file: byte 78: field: problem" and is safe to print.
class MODELKEEP_API Error : public std::exception {
 public:
  explicit Error(std::string problem, ErrorPlace place = {});

  [[nodiscard]] const char* what() const noexcept override;
  [[nodiscard]] const std::string& problem() const noexcept;
  [[nodiscard]] const ErrorPlace& place() const noexcept;

  /// Moves the error to `place`, for a caller that knows more of it and will rethrow.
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

 private:
  std::error_code code_;
};

/// Not a format, version, kind or field that this release knows, or more than a format can hold.
class MODELKEEP_API UnsupportedFormat : public Error {
 public:
  using Error::Error;
};

/// A file of a known format whose bytes break its rules.
class MODELKEEP_API CorruptFile : public Error {
 public:
  using Error::Error;
};

/// Sound data that does not fit what the caller expects of it.
class MODELKEEP_API StructureMismatch : public Error {
 public:
  using Error::Error;
};

class MODELKEEP_API ShapeMismatch : public StructureMismatch {
 public:
  using StructureMismatch::StructureMismatch;
};

/// A wrong argument, parameter or input row.
class MODELKEEP_API InvalidInput : public Error {
 public:
  using Error::Error;
};

/// One input value that a model cannot take. Both indices count from 0.
class MODELKEEP_API InvalidCell : public InvalidInput {
 public:
  InvalidCell(std::string problem, std::size_t row, std::size_t column);
  [[nodiscard]] std::size_t row() const noexcept { return row_; }
  [[nodiscard]] std::size_t column() const noexcept { return column_; }

 private:
  std::size_t row_;
  std::size_t column_;
};

/// `WorkOptions::should_stop` asked for the work to end.
class MODELKEEP_API Cancelled : public Error {
 public:
  using Error::Error;
};

/// `text` with control characters and invalid UTF-8 escaped, so that a terminal shows it as text.
[[nodiscard]] MODELKEEP_API std::string printable(std::string_view text);

}  // namespace modelkeep
