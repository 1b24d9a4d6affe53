#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "formats/safetensors/header.h"
#include "formats/tensor_reader.h"
#include "modelkeep/error.h"
#include "modelkeep/record.h"

namespace modelkeep::safetensors {

/// The version that is written as a rule, and the one with a shorter description (short_fields.h).
inline constexpr std::uint64_t portable_version = 1;
inline constexpr std::uint64_t short_version = 2;
/// The kind of a plain file, and its two fields.
inline constexpr std::string_view tensors_kind = "tensors";
inline constexpr std::string_view tensors_field = "tensors";
inline constexpr std::string_view metadata_field = "metadata";

using modelkeep::CheckpointInfo;

/// Gives the tensor at a position in the header's entries. `needs_values` is set for an array that holds
/// bytes or text, which must be read to build the field. For any other, a stand-in will do.
using TensorSource = FunctionRef<Tensor(std::size_t entry, bool needs_values)>;

/// The parsed `modelkeep` entry of a portable file. Throws CorruptFile, or UnsupportedFormat for what a
/// later release may have written.
class Description {
 public:
  /// Gives every entry of `header` its checksum. The header must outlive the description.
  Description(Header& header, std::string file, std::size_t max_nesting);
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;
  ~Description();

  [[nodiscard]] std::uint64_t version() const noexcept { return version_; }
  [[nodiscard]] const std::string& kind() const noexcept { return kind_; }
  [[nodiscard]] const std::optional<CheckpointInfo>& checkpoint() const noexcept { return checkpoint_; }
  [[nodiscard]] Record fields(TensorSource tensors) const;
  [[nodiscard]] Record notes() const;

 private:
  struct Document;
  std::unique_ptr<Document> document_;
  std::uint64_t version_ = 0;
  std::string kind_;
  std::optional<CheckpointInfo> checkpoint_;
};

/// The fields in a description of version 1 that stands outside a header, and refers to `arrays`. Errors have
/// the given place.
[[nodiscard]] Record read_fields(const std::string& description, const Header& arrays, TensorSource tensors,
                                 ErrorPlace place, std::size_t max_nesting);
/// The user's notes in such a description.
[[nodiscard]] Record read_notes(const std::string& description, ErrorPlace place, std::size_t max_nesting);

}  // namespace modelkeep::safetensors
