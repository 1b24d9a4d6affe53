#include "formats/numpy/array_type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/dtype.h"
#include "core/parse_number.h"
#include "formats/pickle/literals.h"
#include "modelkeep/error.h"

namespace modelkeep::numpy {
namespace {

constexpr auto plain_dtypes = std::to_array<std::pair<std::string_view, DType>>({
    {"b1", DType::boolean},
    {"u1", DType::u8},
    {"u2", DType::u16},
    {"u4", DType::u32},
    {"u8", DType::u64},
    {"i1", DType::i8},
    {"i2", DType::i16},
    {"i4", DType::i32},
    {"i8", DType::i64},
    {"f2", DType::f16},
    {"f4", DType::f32},
    {"f8", DType::f64},
    {"c8", DType::c64},
});

/// Whether this is "M8" or "m8", perhaps with a unit such as "[15m]".
bool is_time(std::string_view name) {
  constexpr auto units = std::to_array<std::string_view>(
      {"Y]", "M]", "W]", "D]", "h]", "m]", "s]", "ms]", "us]", "ns]", "ps]", "fs]", "as]"});
  if (!name.starts_with("M8") && !name.starts_with("m8")) return false;
  if (name.size() == 2) return true;
  const std::size_t unit_at = name.find_first_not_of("0123456789", 3);
  return name[2] == '[' && unit_at < 12 && std::ranges::count(units, name.substr(unit_at)) > 0;
}

std::optional<arrays::ElementType> split_element(std::string_view name) {
  if (name == "c16") return arrays::ElementType{.dtype = DType::f64, .bytes = 16};
  if (is_time(name)) return arrays::ElementType{.dtype = DType::i64, .bytes = 8};
  const std::optional<std::uint32_t> length = whole_text_as<std::uint32_t>(name.substr(1));
  if (!length || *length == 0) return std::nullopt;
  if (name[0] == 'S') return arrays::ElementType{.dtype = DType::u8, .bytes = *length};
  if (name[0] == 'U') return arrays::ElementType{.dtype = DType::u32, .bytes = std::size_t{4} * *length};
  return std::nullopt;
}

}  // namespace

Value ArrayType::array_of(Value tensor) const {
  if (split_description.empty()) return tensor;
  return Tagged("numpy.array", Record{{"dtype", split_description}, {"parts", std::move(tensor)}});
}

std::optional<ArrayType> array_type(std::string_view description) {
  if (description.size() < 3 || std::string_view("<>|=").find(description[0]) == std::string_view::npos)
    return std::nullopt;
  const bool big_endian = description[0] == '>';
  const std::string_view name = description.substr(1);
  for (const auto& [plain, dtype] : plain_dtypes) {
    if (name == plain)
      return ArrayType{{.dtype = dtype, .bytes = dtype_bits(dtype) / 8, .big_endian = big_endian}};
  }
  std::optional<arrays::ElementType> element = split_element(name);
  if (!element) return std::nullopt;
  element->split = true;
  element->big_endian = big_endian;
  return ArrayType{*element, fmt::format("{}{}", name[0] == 'S' ? '|' : '<', name)};
}

Tensor text_tensor(const Tensor& characters) {
  const std::size_t width = characters.shape().back();
  std::vector<std::string> texts;
  texts.reserve(characters.size() / width);
  for (std::size_t start = 0; start < characters.size(); start += width) {
    // NumPy pads each text with zeros to the width of the longest.
    std::span<const std::uint32_t> used = characters.values<std::uint32_t>().subspan(start, width);
    while (!used.empty() && used.back() == 0) used = used.first(used.size() - 1);
    std::string utf8;
    const bool in_range = std::ranges::all_of(
        used, [&](std::uint32_t character) { return pickle::append_character(utf8, character); });
    std::optional<std::string> text = in_range ? pickle::stored_text(utf8) : std::nullopt;
    if (!text) throw UnsupportedFormat(fmt::format("text {} of the array is not Unicode", texts.size()));
    texts.push_back(std::move(*text));
  }
  return {std::move(texts), Shape(characters.shape().begin(), characters.shape().end() - 1)};
}

}  // namespace modelkeep::numpy
