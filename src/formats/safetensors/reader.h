#pragma once

#include <optional>
#include <string_view>

#include "formats/safetensors/data.h"
#include "formats/safetensors/description.h"
#include "formats/safetensors/header.h"
#include "formats/tensor_reader.h"
#include "io/source.h"
#include "modelkeep/file.h"

namespace modelkeep::safetensors {

/// A portable or plain file whose header has been read and checked. A tensor's position is that of its entry
/// in the header.
class Reader final : public TensorReader {
 public:
  explicit Reader(const Source& source, const Limits& limits = {}, bool recover = false);

  [[nodiscard]] FileFacts facts() const override;
  [[nodiscard]] std::size_t count() const override { return header_.entries.size(); }
  [[nodiscard]] TensorInfo info(std::size_t position) const override;
  /// It reads the arrays that hold bytes or text.
  [[nodiscard]] Record fields(FunctionRef<Tensor(std::size_t)> tensor_at) const override;
  [[nodiscard]] std::unique_ptr<TensorStream> stream(std::size_t position) const override;
  [[nodiscard]] Record notes() const override;
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const override;

  [[nodiscard]] Tensor read(std::size_t position, bool map) const override;
  [[nodiscard]] std::vector<Tensor> read_all(bool map) const override;
  [[nodiscard]] Record read_fields(bool map) const override;
  void check() const override;

 private:
  [[nodiscard]] Data all_data() const;
  [[nodiscard]] std::vector<std::size_t> ranks_by_offset() const;
  [[nodiscard]] Record assemble_while_reading() const;
  [[nodiscard]] Record assemble(TensorSource tensors) const;

  const Source& source_;
  Header header_;
  std::optional<Description> description_;
};

}  // namespace modelkeep::safetensors
