#pragma once

#include <optional>

#include "formats/arrays/view_reader.h"
#include "formats/pickle/translator.h"
#include "formats/pytorch/saved_file.h"
#include "formats/pytorch/storages.h"

namespace modelkeep::pytorch {

/// Makes the values of the calls with which PyTorch pickles its tensors, and adds their views to a reader.
class TensorMaker {
 public:
  /// Teaches the translator those calls. It may be asked for its unknown globals at once, but must translate
  /// nothing before `use`.
  explicit TensorMaker(pickle::Translator& translator);
  TensorMaker(const TensorMaker&) = delete;
  TensorMaker& operator=(const TensorMaker&) = delete;
  ~TensorMaker() = default;

  /// The reader has the file's parts.
  void use(const SavedFile& file, arrays::ViewReader& reader);
  /// Whether some tensor had Python attributes of its own, which are not kept.
  [[nodiscard]] bool dropped_attributes() const { return dropped_attributes_; }

 private:
  // The constructors. Each takes a call's arguments.
  std::optional<Value> dense(const pickle::Node& arguments);
  std::optional<Value> dense_with_dtype(const pickle::Node& arguments);
  std::optional<Value> quantized(const pickle::Node& arguments);
  std::optional<Value> parameter(const pickle::Node& arguments);
  std::optional<Value> with_class(const pickle::Node& arguments);

  Value persistent(const pickle::Node& id);
  Value strided(const pickle::Node& arguments, const TorchDtype* dtype, std::size_t flags_at);
  Value stored(const Storage& storage, const TorchDtype& dtype, arrays::View view);

  pickle::Translator& translator_;
  const SavedFile* file_ = nullptr;
  arrays::ViewReader* reader_ = nullptr;
  bool dropped_attributes_ = false;
};

/// A shape, which may be a tuple or a torch.Size.
[[nodiscard]] std::optional<Shape> shape_in(const pickle::Node& node);

/// Teaches a translator sparse tensors, and PyTorch's sizes, dtypes, devices and generators.
void know_other_types(pickle::Translator& translator);

}  // namespace modelkeep::pytorch
