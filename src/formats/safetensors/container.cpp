#include "formats/safetensors/container.h"

#include <algorithm>
#include <array>

#include "core/dtype.h"

namespace modelkeep::safetensors {
namespace {

struct Code {
  std::string_view text;
  DType dtype;
};

constexpr auto codes = std::to_array<Code>({
    {"F32", DType::f32},
    {"F64", DType::f64},
    {"F16", DType::f16},
    {"BF16", DType::bf16},
    {"BOOL", DType::boolean},
    {"I8", DType::i8},
    {"I16", DType::i16},
    {"I32", DType::i32},
    {"I64", DType::i64},
    {"U8", DType::u8},
    {"U16", DType::u16},
    {"U32", DType::u32},
    {"U64", DType::u64},
    {"C64", DType::c64},
    {"F8_E4M3", DType::f8_e4m3},
    {"F8_E5M2", DType::f8_e5m2},
    {"F8_E8M0", DType::f8_e8m0},
    {"F8_E4M3FNUZ", DType::f8_e4m3fnuz},
    {"F8_E5M2FNUZ", DType::f8_e5m2fnuz},
    {"F6_E2M3", DType::f6_e2m3},
    {"F6_E3M2", DType::f6_e3m2},
    {"F4", DType::f4},
});

}  // namespace

std::string_view dtype_code(DType dtype) { return std::ranges::find(codes, dtype, &Code::dtype)->text; }

std::optional<DType> dtype_of_code(std::string_view code) {
  const auto* found = std::ranges::find(codes, code, &Code::text);
  return found == codes.end() ? std::nullopt : std::optional(found->dtype);
}

std::size_t alignment_of(DType dtype) { return std::max<std::size_t>(dtype_bits(dtype) / 8, 1); }

}  // namespace modelkeep::safetensors
