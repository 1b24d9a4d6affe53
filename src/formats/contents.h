#pragma once

// What the code that shows, compares or copies a model works on, so that it need not care whether the tensors
// are in memory or still in a file.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/tensor_reader.h"
#include "modelkeep/model.h"

namespace modelkeep {

/// A tensor of a Contents. Exactly one of `loaded` and `position` is set.
struct TensorRef : TensorInfo {
  /// Tensors of text are always loaded.
  const Tensor* loaded = nullptr;
  /// Its position in the contents' reader.
  std::optional<std::size_t> position = {};
};

/// A model whose tensors may not have been read. In its `outline`, each unread tensor is replaced by a
/// stand-in: a single u64 that holds the tensor's position, and is told from a real tensor by its address. So
/// the outline is safe to walk, copy and rearrange, but ask `tensor` what any tensor in it really is.
class Contents {
 public:
  /// A model that is all in memory, and so is its own outline.
  explicit Contents(Model model, std::optional<CheckpointInfo> checkpoint = {});
  /// Reads no tensor, so the file's kind must be one that only holds data. Throws what Model's constructor
  /// does.
  explicit Contents(std::shared_ptr<const TensorReader> reader);

  [[nodiscard]] const Model& outline() const noexcept { return outline_; }
  /// Null if everything is in memory.
  [[nodiscard]] const TensorReader* reader() const noexcept { return reader_.get(); }
  /// Set if the contents are to be saved as a checkpoint.
  [[nodiscard]] const std::optional<CheckpointInfo>& checkpoint() const noexcept { return checkpoint_; }

  /// Describes a tensor of the outline, which must outlive the result.
  [[nodiscard]] TensorRef tensor(const Tensor& in_outline) const;
  /// The position of the unread tensor whose stand-in has its data at this address, if there is one.
  [[nodiscard]] std::optional<std::size_t> position_at(const void* address) const;
  /// `value_text` for a value of the outline.
  [[nodiscard]] std::string describe(const Value& in_outline) const;

  /// Contents with another outline, which was made from this one's values.
  [[nodiscard]] Contents with(Model outline) const;
  /// The real model. It reads all the file's tensors.
  [[nodiscard]] Model load() const;

 private:
  std::shared_ptr<const TensorReader> reader_;
  /// The numbers 0, 1, 2..., into which the stand-ins point.
  std::shared_ptr<const std::vector<std::uint64_t>> positions_;
  Model outline_;
  std::optional<CheckpointInfo> checkpoint_;
};

/// Goes through tensors of numbers a piece at a time, in memory that does not grow with their size:
///
///   pieces.start(tensor);
///   do use(pieces.next()); while (!pieces.done());
class PieceReader {
 public:
  /// The elements in each piece but the last. In every dtype they fill a whole number of stream units.
  static constexpr std::size_t piece_size = 4 * stream_unit;

  /// The contents must outlive the reader.
  explicit PieceReader(const Contents& contents);

  void start(const TensorRef& tensor);
  /// The next elements as a vector, valid until the next call. Damage may be noticed only with the last
  /// piece.
  [[nodiscard]] TensorView next();
  [[nodiscard]] bool done() const noexcept { return offset_ == size_; }

  /// Reads the file's tensors that have not been read to their end, if damage to them could be noticed.
  void check_the_rest();

 private:
  const TensorReader* reader_;
  std::vector<bool> checked_;
  std::shared_ptr<std::byte> buffer_;
  std::size_t buffer_bytes_ = 0;
  TensorRef tensor_;
  std::unique_ptr<TensorStream> stream_;
  /// Both count elements.
  std::size_t size_ = 0;
  std::size_t offset_ = 0;
};

}  // namespace modelkeep
