#pragma once

// How a file of tensors is read in part. Such a file may be larger than memory, or far away, so a format that
// holds them supplies a TensorReader besides its decoder. Opening one reads only the file's table of
// contents. The reader numbers the tensors from 0, and a tensor's number is called its position.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "modelkeep/record.h"

namespace modelkeep {

/// What a checkpoint stores besides its state.
struct CheckpointInfo {
  std::uint64_t step = 0;
  std::optional<double> metric = {};
};

/// What a file says of itself.
struct FileFacts {
  std::string kind;
  /// As SaveOptions::version spells it.
  std::string version = {};
  /// The source library's name for the type, if it has one.
  std::string type = {};
  bool has_checksum = false;
  std::optional<CheckpointInfo> checkpoint = {};
  /// The classes and functions that the file names for its own library to run, and that were not run.
  std::vector<std::string> not_run = {};
};

/// A tensor without its values.
struct TensorInfo {
  DType dtype = DType::u8;
  Shape shape = {};

  /// The number of elements, and of bytes. A reader must refuse a shape for which these overflow.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::size_t bytes() const;
  /// Such as "f64 [2, 3]".
  [[nodiscard]] std::string text() const;
};

/// Every range that a TensorStream is asked for, but the last, is a multiple of this many bytes.
inline constexpr std::size_t stream_unit = std::size_t{1} << 20U;

/// One pass over one tensor's bytes, a range at a time. The bytes are those of a Tensor: row-major,
/// little-endian, and with every bool 0 or 1. Its memory must not grow with the tensor's size. It may use
/// `parallel_for`, but reports no progress. It may be handed from one thread to another between calls.
class TensorStream {
 public:
  TensorStream() = default;
  TensorStream(const TensorStream&) = delete;
  TensorStream& operator=(const TensorStream&) = delete;
  virtual ~TensorStream() = default;

  /// Fills `out`, which is aligned for the dtype, with the next bytes. A checksum can only be compared at the
  /// end, so trust nothing until the last range has been read: that call, at the latest, throws CorruptFile
  /// if the tensor is damaged. An empty tensor has one range, which is empty.
  virtual void read(std::span<std::byte> out) = 0;
};

/// An open file whose table of contents has been checked. Its Source must outlive it, and it must outlive its
/// streams. Several threads may use it at once. Errors about a tensor's data name the file and the tensor.
class TensorReader {
 public:
  TensorReader() = default;
  TensorReader(const TensorReader&) = delete;
  TensorReader& operator=(const TensorReader&) = delete;
  virtual ~TensorReader() = default;

  [[nodiscard]] virtual FileFacts facts() const = 0;
  [[nodiscard]] virtual std::size_t count() const = 0;
  [[nodiscard]] virtual TensorInfo info(std::size_t position) const = 0;
  /// Builds the model's fields, with `tensor_at(position)` wherever a stored tensor belongs. It must not look
  /// at the result, which may only stand in for the tensor. Tied tensors are one position that is used twice.
  /// Text, bytes and any small tensor that has no position go into the fields as they are.
  [[nodiscard]] virtual Record fields(FunctionRef<Tensor(std::size_t position)> tensor_at) const = 0;
  [[nodiscard]] virtual std::unique_ptr<TensorStream> stream(std::size_t position) const = 0;

  /// For a format that holds the user's notes.
  [[nodiscard]] virtual Record notes() const { return {}; }
  /// For a format in which tensors have names of their own, besides their paths in the fields.
  [[nodiscard]] virtual std::optional<std::size_t> find(std::string_view name) const;

  // The rest report progress. They work through `stream`, unless a format has a faster way.

  /// Reads and checks one tensor. `map` allows the result to point into a mapping of the file.
  [[nodiscard]] virtual Tensor read(std::size_t position, bool map) const;
  /// The same for all tensors, by position.
  [[nodiscard]] virtual std::vector<Tensor> read_all(bool map) const;
  /// `fields` with the tensors of `read_all`.
  [[nodiscard]] virtual Record read_fields(bool map) const;
  /// Checks all that can be checked of the file, in little memory.
  virtual void check() const;
};

}  // namespace modelkeep
