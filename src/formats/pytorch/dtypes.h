#pragma once

#include <span>
#include <string_view>

#include "formats/arrays/view.h"

namespace modelkeep::pytorch {

/// One of PyTorch's dtypes, and how a Tensor holds it.
struct TorchDtype {
  /// As in "torch.float32", without the "torch.".
  std::string_view name;
  /// The class of its storages, without "torch." and "Storage". Newer dtypes have none, and use bytes.
  std::string_view storage_class;
  DType held_as;

  enum Holding : std::uint8_t {
    as_it_is,
    /// Each number becomes a pair of real ones.
    as_pairs,
    /// As integers, which need a scale and a zero point to mean anything.
    quantized,
    /// No dtype of a Tensor matches, so the bits are kept in unsigned integers of the same size.
    as_bits,
  } holding = as_it_is;

  [[nodiscard]] arrays::ElementType element() const;
};

[[nodiscard]] std::span<const TorchDtype> torch_dtypes();
/// For a global such as "torch.float32". Null if it is no dtype.
[[nodiscard]] const TorchDtype* dtype_named(std::string_view global);
/// For a global such as "torch.FloatStorage". Null if it is no class of storage.
[[nodiscard]] const TorchDtype* dtype_of_storage_class(std::string_view global);

}  // namespace modelkeep::pytorch
