#include "core/dtype.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/sizes.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

struct Traits {
  std::string_view name;
  std::size_t bits;
};

// In the order of DType.
constexpr std::array<Traits, 23> traits = {{
    {"bool", 8},        {"u8", 8},          {"u16", 16},    {"u32", 32},    {"u64", 64},    {"i8", 8},
    {"i16", 16},        {"i32", 32},        {"i64", 64},    {"f32", 32},    {"f64", 64},    {"text", 0},
    {"f16", 16},        {"bf16", 16},       {"c64", 64},    {"f8_e4m3", 8}, {"f8_e5m2", 8}, {"f8_e8m0", 8},
    {"f8_e4m3fnuz", 8}, {"f8_e5m2fnuz", 8}, {"f6_e2m3", 6}, {"f6_e3m2", 6}, {"f4", 4},
}};
static_assert(traits.size() == static_cast<std::size_t>(DType::f4) + 1);

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Which bit patterns of a small float are not ordinary numbers.
enum class Specials : std::uint8_t { ieee, all_ones_is_nan, negative_zero_is_nan, none };

/// Decodes a floating-point format of 16 bits or fewer, laid out as sign, exponent and mantissa.
struct SmallFloat {
  unsigned exponent_bits;
  unsigned mantissa_bits;
  int bias;
  Specials specials;

  double operator()(unsigned bits) const {
    const unsigned sign_bit = 1U << (exponent_bits + mantissa_bits);
    const unsigned magnitude = bits & (sign_bit - 1);
    const unsigned exponent = magnitude >> mantissa_bits;
    const unsigned mantissa = magnitude & ((1U << mantissa_bits) - 1);
    const double sign = (bits & sign_bit) == 0 ? 1.0 : -1.0;
    if (specials == Specials::ieee && exponent == (1U << exponent_bits) - 1) {
      return mantissa == 0 ? sign * std::numeric_limits<double>::infinity() : not_a_number;
    }
    if (specials == Specials::all_ones_is_nan && magnitude == sign_bit - 1) return not_a_number;
    if (specials == Specials::negative_zero_is_nan && bits == sign_bit) return not_a_number;
    const unsigned significand = exponent == 0 ? mantissa : mantissa | (1U << mantissa_bits);
    const int power = static_cast<int>(std::max(exponent, 1U)) - bias - static_cast<int>(mantissa_bits);
    return sign * std::ldexp(significand, power);
  }
};

/// The arguments of `copy_as_doubles`, with a conversion loop for each way of storing elements.
struct Elements {
  const void* data;
  std::size_t first;
  std::span<double> out;

  template <class Stored, class Decode>
  void convert(Decode decode) const {
    const Stored* next = static_cast<const Stored*>(data) + first;
    for (double& value : out) value = decode(*next++);
  }
  template <class Stored>
  void convert() const {
    convert<Stored>([](Stored value) { return static_cast<double>(value); });
  }
  /// Elements of 4 bits are stored two to a byte, the first in the low half.
  void convert_nibbles(SmallFloat decode) const {
    const auto* pairs = static_cast<const std::uint8_t*>(data);
    std::size_t index = first;
    for (double& value : out) {
      value = decode((unsigned{pairs[index / 2]} >> (index % 2 * 4)) & 0xFU);
      ++index;
    }
  }
};

}  // namespace

std::string_view dtype_name(DType dtype) { return traits.at(static_cast<std::size_t>(dtype)).name; }
std::size_t dtype_bits(DType dtype) { return traits.at(static_cast<std::size_t>(dtype)).bits; }
bool is_integer(DType dtype) { return dtype >= DType::u8 && dtype <= DType::i64; }
bool is_real(DType dtype) { return dtype != DType::text && dtype != DType::c64 && dtype_bits(dtype) != 6; }

std::optional<std::size_t> byte_size(DType dtype, const Shape& shape) {
  const auto count = checked_product(shape);
  const auto bits = count ? checked_product(*count, dtype_bits(dtype)) : std::nullopt;
  if (!bits || *bits % 8 != 0) return std::nullopt;
  return *bits / 8;
}

void copy_as_doubles(const TensorView& tensor, std::size_t first, std::span<double> out) {
  const Elements elements{tensor.data(), first, out};
  switch (tensor.dtype()) {
    case DType::boolean:
      return elements.convert<std::uint8_t>([](std::uint8_t bits) { return bits == 0 ? 0.0 : 1.0; });
    case DType::u8: return elements.convert<std::uint8_t>();
    case DType::u16: return elements.convert<std::uint16_t>();
    case DType::u32: return elements.convert<std::uint32_t>();
    case DType::u64: return elements.convert<std::uint64_t>();
    case DType::i8: return elements.convert<std::int8_t>();
    case DType::i16: return elements.convert<std::int16_t>();
    case DType::i32: return elements.convert<std::int32_t>();
    case DType::i64: return elements.convert<std::int64_t>();
    case DType::f32: return elements.convert<float>();
    case DType::f64: return elements.convert<double>();
    case DType::f16: return elements.convert<std::uint16_t>(SmallFloat{5, 10, 15, Specials::ieee});
    case DType::bf16:
      return elements.convert<std::uint16_t>(
          [](std::uint32_t bits) { return double{std::bit_cast<float>(bits << 16U)}; });
    case DType::f8_e4m3:
      return elements.convert<std::uint8_t>(SmallFloat{4, 3, 7, Specials::all_ones_is_nan});
    case DType::f8_e5m2: return elements.convert<std::uint8_t>(SmallFloat{5, 2, 15, Specials::ieee});
    case DType::f8_e4m3fnuz:
      return elements.convert<std::uint8_t>(SmallFloat{4, 3, 8, Specials::negative_zero_is_nan});
    case DType::f8_e5m2fnuz:
      return elements.convert<std::uint8_t>(SmallFloat{5, 2, 16, Specials::negative_zero_is_nan});
    case DType::f8_e8m0:
      return elements.convert<std::uint8_t>(
          [](int bits) { return bits == 0xFF ? not_a_number : std::ldexp(1.0, bits - 127); });
    case DType::f4: return elements.convert_nibbles(SmallFloat{2, 1, 1, Specials::none});
    case DType::text:
    case DType::c64:
    case DType::f6_e2m3:
    case DType::f6_e3m2: break;
  }
  throw StructureMismatch(expected_found("real numbers", tensor_text(tensor)));
}

}  // namespace modelkeep
