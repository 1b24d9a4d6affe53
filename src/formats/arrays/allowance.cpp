#include "formats/arrays/allowance.h"

#include <fmt/format.h>

#include "modelkeep/error.h"

namespace modelkeep::arrays {

void Allowance::refuse() const {
  throw UnsupportedFormat(
      fmt::format("{} would take more than {} MiB, which is the limit for a file of this size", subject_,
                  limit_ / mebibyte));
}

void expect_modest_inflation(std::uint64_t file_bytes, std::span<const FilePart> parts) {
  Allowance inflation("the compressed entries", (256 * mebibyte) + (256 * file_bytes));
  for (const FilePart& part : parts) inflation.spend(part.deflated_size ? part.size : 0);
}

Allowance tensor_allowance(std::uint64_t file_bytes, std::span<const FilePart> parts) {
  expect_modest_inflation(file_bytes, parts);
  Allowance tensors("the tensors, with all that their views repeat,", (64 * mebibyte) + (32 * file_bytes));
  for (const FilePart& part : parts) tensors.raise_by(part.deflated_size ? part.size : 0);
  return tensors;
}

}  // namespace modelkeep::arrays
