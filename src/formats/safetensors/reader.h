#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/safetensors/data.h"
#include "formats/safetensors/description.h"
#include "formats/safetensors/header.h"
#include "io/source.h"
#include "modelkeep/file.h"

namespace modelkeep::safetensors {

/// A portable or plain file whose header has been read and checked. The source must outlive it.
class Reader {
 public:
  explicit Reader(const Source& source, const Limits& limits = {});
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() = default;

  [[nodiscard]] bool is_portable() const noexcept { return description_.has_value(); }
  /// Empty for a plain file.
  [[nodiscard]] std::string version() const;
  [[nodiscard]] std::string_view kind() const;
  [[nodiscard]] std::optional<CheckpointInfo> checkpoint() const;

  /// Reads or maps all the data, and checks it.
  [[nodiscard]] Record fields(bool map) const;
  /// The fields without reading their numbers: such tensors have a dtype and a shape, but null data.
  [[nodiscard]] Record outline() const;
  /// Checks all the data without keeping any.
  void check_data() const;
  /// Reads and checks only the tensor that is stored under `name`, if there is one.
  [[nodiscard]] std::optional<Tensor> tensor(std::string_view name, bool map) const;

 private:
  [[nodiscard]] Data all_data() const;
  [[nodiscard]] Record assemble(TensorSource tensors) const;

  const Source& source_;
  Header header_;
  std::optional<Description> description_;
};

}  // namespace modelkeep::safetensors
