#include "core/number_text.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "core/dtype.h"

namespace modelkeep {
namespace {

char* put_word(std::string_view word, char* out) { return std::ranges::copy(word, out).out; }

template <class Integer>
char* put_integer(Integer value, char* out) {
  return std::to_chars(out, out + max_number_chars, value).ptr;
}

/// Below `exact_limit`, the shortest form of a whole number is its digits, which need no search.
template <class Real>
char* put_real(Real value, Real exact_limit, char* out) {
  if (std::isnan(value)) return put_word("nan", out);
  if (const Real size = std::abs(value); size < exact_limit) {
    if (const auto whole = static_cast<std::int64_t>(size); static_cast<Real>(whole) == size) {
      if (std::signbit(value)) *out++ = '-';
      return put_integer(whole, out);
    }
  }
  return fmt::format_to(out, FMT_COMPILE("{}"), value);
}

template <class T>
char* put_element_of(const TensorView& tensor, std::size_t index, char* out) {
  const T value = static_cast<const T*>(tensor.data())[index];
  if constexpr (std::integral<T>) {
    return put_integer(value, out);
  } else {
    return put_number(value, out);
  }
}

char* put_any_element(const TensorView& tensor, std::size_t index, char* out) {
  double value = 0;
  copy_as_doubles(tensor, index, {&value, 1});
  if (tensor.dtype() == DType::boolean) return put_word(value == 0 ? "false" : "true", out);
  return put_number(value, out);
}

}  // namespace

char* put_number(double value, char* out) { return put_real(value, 1e15, out); }
char* put_number(float value, char* out) { return put_real(value, 1e7F, out); }

PutElement element_writer(DType dtype) {
  switch (dtype) {
    case DType::f64: return put_element_of<double>;
    case DType::f32: return put_element_of<float>;
    case DType::i64: return put_element_of<std::int64_t>;
    case DType::u64: return put_element_of<std::uint64_t>;
    case DType::i32: return put_element_of<std::int32_t>;
    default: return put_any_element;
  }
}

}  // namespace modelkeep
