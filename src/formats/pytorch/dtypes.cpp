#include "formats/pytorch/dtypes.h"

#include <algorithm>
#include <array>

#include "core/dtype.h"
#include "core/sizes.h"

namespace modelkeep::pytorch {
namespace {

using enum TorchDtype::Holding;

constexpr auto dtype_table = std::to_array<TorchDtype>({
    {"float32", "Float", DType::f32},
    {"float64", "Double", DType::f64},
    {"float16", "Half", DType::f16},
    {"bfloat16", "BFloat16", DType::bf16},
    {"int64", "Long", DType::i64},
    {"int32", "Int", DType::i32},
    {"int16", "Short", DType::i16},
    {"int8", "Char", DType::i8},
    {"uint8", "Byte", DType::u8},
    {"bool", "Bool", DType::boolean},
    {"complex64", "ComplexFloat", DType::c64},
    {"complex128", "ComplexDouble", DType::f64, as_pairs},
    {"complex32", "", DType::f16, as_pairs},
    {"uint16", "", DType::u16},
    {"uint32", "", DType::u32},
    {"uint64", "", DType::u64},
    {"float8_e4m3fn", "", DType::f8_e4m3},
    {"float8_e5m2", "", DType::f8_e5m2},
    {"float8_e8m0fnu", "", DType::f8_e8m0},
    {"float8_e4m3fnuz", "", DType::f8_e4m3fnuz},
    {"float8_e5m2fnuz", "", DType::f8_e5m2fnuz},
    {"float4_e2m1fn_x2", "", DType::f4},
    {"qint8", "QInt8", DType::i8, quantized},
    {"quint8", "QUInt8", DType::u8, quantized},
    {"qint32", "QInt32", DType::i32, quantized},
    {"float8_e5m3fnu", "", DType::u8, as_bits},
    {"bcomplex32", "", DType::u32, as_bits},
    {"bits16", "", DType::u16, as_bits},
    {"bits8", "", DType::u8, as_bits},
    {"bits1x8", "", DType::u8, as_bits},
    {"bits2x4", "", DType::u8, as_bits},
    {"bits4x2", "", DType::u8, as_bits},
});

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

const TorchDtype* dtype_with(std::string_view TorchDtype::* member, std::string_view text) {
  const auto* found = std::ranges::find(dtype_table, text, member);
  return found == dtype_table.end() || text.empty() ? nullptr : found;
}

}  // namespace

arrays::ElementType TorchDtype::element() const {
  const bool pairs = holding == as_pairs;
  return {.dtype = held_as,
          .bytes = ceil_div(dtype_bits(held_as), 8) * (pairs ? 2 : 1),
          .split = pairs,
          .complex = pairs || held_as == DType::c64};
}

std::span<const TorchDtype> torch_dtypes() { return dtype_table; }

const TorchDtype* dtype_named(std::string_view global) {
  return take_prefix(global, "torch.") ? dtype_with(&TorchDtype::name, global) : nullptr;
}

const TorchDtype* dtype_of_storage_class(std::string_view global) {
  constexpr std::string_view suffix = "Storage";
  if (global == "torch.storage.UntypedStorage" || global == "torch.storage._UntypedStorage")
    return dtype_named("torch.uint8");
  if (!take_prefix(global, "torch.") || !global.ends_with(suffix)) return nullptr;
  take_prefix(global, "cuda.");
  global.remove_suffix(suffix.size());
  return dtype_with(&TorchDtype::storage_class, global);
}

}  // namespace modelkeep::pytorch
