#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/arrays/allowance.h"
#include "formats/arrays/part_store.h"
#include "formats/tensor_reader.h"
#include "modelkeep/file.h"

namespace modelkeep::arrays {

/// The TensorReader of a file whose tensors are views of its parts. A format calls `add` for each view,
/// builds its fields from what that returns, and hands them to `complete`.
class ViewReader : public TensorReader {
 public:
  /// Throws UnsupportedFormat if the parts would take too much room once decompressed.
  ViewReader(const Source& source, std::vector<FilePart> parts);

  [[nodiscard]] const FilePart& part(std::size_t index) const { return parts_.part(index); }
  /// For a format that makes tensors in some other way too.
  [[nodiscard]] Allowance& allowance() { return allowance_; }

  /// Checks a view of the part at `index`, and returns what to put in the fields in its tensor's place. The
  /// same view, added twice, is one tensor. `name` is for errors.
  [[nodiscard]] Value add(std::size_t index, View view, std::string name);
  /// Throws UnsupportedFormat if the fields nest deeper than the limit.
  void complete(FileFacts facts, Record fields, const Limits& limits);

  [[nodiscard]] FileFacts facts() const override { return facts_; }
  [[nodiscard]] std::size_t count() const override { return tensors_.size(); }
  [[nodiscard]] TensorInfo info(std::size_t position) const override { return tensors_[position].info; }
  [[nodiscard]] Record fields(FunctionRef<Tensor(std::size_t position)> tensor_at) const override;
  [[nodiscard]] std::unique_ptr<TensorStream> stream(std::size_t position) const override;
  void check() const override { parts_.check_all(); }

 private:
  struct StoredTensor {
    std::size_t part;
    View view;
    TensorInfo info;
    std::string name;
  };

  Allowance allowance_;
  PartStore parts_;
  std::vector<StoredTensor> tensors_;
  std::unordered_map<std::string, std::size_t> position_of_view_;
  bool has_ties_ = false;
  FileFacts facts_;
  Record fields_;
};

}  // namespace modelkeep::arrays
