#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "io/file_part.h"

// Compression, repeated references and views that repeat their elements all let a few bytes of a file stand
// for many. Each is therefore given an allowance, which grows with the size of the file, so that a small file
// cannot ask for much memory, time or disk. docs/formats/pytorch.md states the figures.
namespace modelkeep::arrays {

inline constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;

/// A number of bytes that may be spent.
class Allowance {
 public:
  /// `subject` starts the refusal, as in "the tensors".
  Allowance(std::string subject, std::uint64_t bytes) : subject_(std::move(subject)), limit_(bytes) {}

  void raise_by(std::uint64_t bytes) { limit_ += bytes; }
  /// Throws UnsupportedFormat if that is more than is left.
  void spend(std::uint64_t bytes) {
    if (bytes > limit_ - spent_) refuse();
    spent_ += bytes;
  }

 private:
  [[noreturn]] void refuse() const;

  std::string subject_;
  std::uint64_t limit_;
  std::uint64_t spent_ = 0;
};

/// Throws UnsupportedFormat if the parts of a file would take too much room once decompressed.
void expect_modest_inflation(std::uint64_t file_bytes, std::span<const FilePart> parts);

/// The allowance for a file's tensors. It calls `expect_modest_inflation` first.
[[nodiscard]] Allowance tensor_allowance(std::uint64_t file_bytes, std::span<const FilePart> parts);

}  // namespace modelkeep::arrays
