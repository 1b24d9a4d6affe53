// Turns one Arrow array into a Column. An Arrow schema gives its type as a short format string. The array's
// first buffer is a bitmap in which a clear bit marks a null, and the values follow in a layout that depends
// on the type. A dictionary column holds integers, which are positions in a second array that has the values.

#include "io/arrow/column_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string_view>

#include "core/buffer.h"
#include "core/dtype.h"

namespace modelkeep::arrow {
namespace {

enum class Encoding : std::uint8_t { nulls, bits, numbers, decimals, text, large_text, text_views };

struct ArrowType {
  Encoding encoding;
  DType dtype = DType::f64;
  /// A decimal is an integer of `decimal_bytes`, divided by 10 to the power of `scale`.
  std::size_t decimal_bytes = 0;
  int scale = 0;

  [[nodiscard]] bool is_text() const { return encoding >= Encoding::text; }
};

/// `format` is "d:PRECISION,SCALE", perhaps followed by ",BITS".
std::optional<ArrowType> decimal_type(std::string_view format) {
  std::array<int, 3> parts = {0, 0, 128};
  const char* next = format.data() + 1;
  const char* end = format.data() + format.size();
  for (int& part : parts) {
    if (next != end) next = std::from_chars(next + 1, end, part).ptr;
  }
  const auto [precision, scale, bits] = parts;
  if (next != end || (bits != 32 && bits != 64 && bits != 128)) return std::nullopt;
  return ArrowType{Encoding::decimals, DType::f64, static_cast<std::size_t>(bits / 8), scale};
}

std::optional<ArrowType> plain_type(std::string_view format) {
  constexpr std::string_view letters = "cCsSiIlLefg";
  constexpr std::array dtypes = {DType::i8,  DType::u8,  DType::i16, DType::u16, DType::i32, DType::u32,
                                 DType::i64, DType::u64, DType::f16, DType::f32, DType::f64};
  if (const auto index = letters.find(format); format.size() == 1 && index != std::string_view::npos)
    return ArrowType{Encoding::numbers, dtypes.at(index)};
  if (format == "n") return ArrowType{Encoding::nulls};
  if (format == "b") return ArrowType{Encoding::bits, DType::boolean};
  if (format == "u") return ArrowType{Encoding::text};
  if (format == "U") return ArrowType{Encoding::large_text};
  if (format == "vu") return ArrowType{Encoding::text_views};
  return format.starts_with("d:") ? decimal_type(format) : std::nullopt;
}

/// The type of a column's values, which for a dictionary column are those of its dictionary.
std::optional<ArrowType> value_type(const ArrowSchema& schema) {
  const std::optional<ArrowType> own = plain_type(schema.format);
  if (schema.dictionary == nullptr) return own;
  if (!own || !is_integer(own->dtype) || schema.dictionary->dictionary != nullptr) return std::nullopt;
  return plain_type(schema.dictionary->format);
}

[[noreturn]] void refuse_array(std::string_view problem) {
  throw InvalidInput(fmt::format("the Arrow array is malformed: {}", problem));
}

/// Arrow does not promise that a buffer is aligned.
template <class T>
T element_at(const void* buffer, std::size_t index) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(buffer) + (index * sizeof(T)), sizeof(T));
  return value;
}

bool bit_at(const void* bitmap, std::size_t index) {
  return ((element_at<std::uint8_t>(bitmap, index / 8) >> (index % 8)) & 1U) != 0;
}

bool may_have_nulls(const ArrowArray& array) {
  return array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr;
}

bool is_null_at(const ArrowArray& array, std::size_t row) {
  return may_have_nulls(array) && !bit_at(array.buffers[0], static_cast<std::size_t>(array.offset) + row);
}

/// Reads single values of an array that is no dictionary column.
class Values {
 public:
  Values(const ArrowArray& array, const ArrowType& type)
      : array_(&array), type_(type), offset_(static_cast<std::size_t>(array.offset)) {
    const std::int64_t buffers = type.encoding == Encoding::nulls ? 0 : type.is_text() ? 3 : 2;
    if (array.length < 0 || array.offset < 0) refuse_array("its length or offset is negative");
    if (array.n_buffers < buffers || (buffers > 0 && array.length > 0 && array.buffers[1] == nullptr))
      refuse_array("it lacks a buffer");
  }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(array_->length); }
  [[nodiscard]] bool is_null(std::size_t row) const {
    return type_.encoding == Encoding::nulls || is_null_at(*array_, row);
  }

  /// Where a value of a fixed width lies.
  [[nodiscard]] const std::byte* address(std::size_t row) const {
    return static_cast<const std::byte*>(array_->buffers[1]) +
           ((offset_ + row) * dtype_bits(type_.dtype) / 8);
  }

  /// Writes a number in the type's `dtype`.
  void copy_number(std::size_t row, std::byte* out) const {
    if (type_.encoding == Encoding::bits) {
      *out = static_cast<std::byte>(bit_at(array_->buffers[1], offset_ + row));
    } else if (type_.encoding == Encoding::decimals) {
      const double number = decimal(offset_ + row);
      std::memcpy(out, &number, sizeof number);
    } else {
      std::memcpy(out, address(row), dtype_bits(type_.dtype) / 8);
    }
  }

  /// The value of an array of integers, as a position in a dictionary. A negative one becomes too large.
  [[nodiscard]] std::uint64_t position(std::size_t row) const {
    const std::size_t bits = dtype_bits(type_.dtype);
    std::uint64_t value = 0;
    std::memcpy(&value, address(row), bits / 8);
    const bool is_signed = type_.dtype == DType::i8 || type_.dtype == DType::i16 || type_.dtype == DType::i32;
    return is_signed && (value >> (bits - 1)) != 0 ? std::numeric_limits<std::uint64_t>::max() : value;
  }

  [[nodiscard]] std::string_view text(std::size_t row) const {
    if (type_.encoding == Encoding::text_views) return viewed_text(offset_ + row);
    return type_.encoding == Encoding::text ? text_between<std::int32_t>(offset_ + row)
                                            : text_between<std::int64_t>(offset_ + row);
  }

 private:
  /// The nearest double, which is also what the same digits in a CSV file give.
  [[nodiscard]] double decimal(std::size_t index) const {
    const void* data = array_->buffers[1];
    const __int128_t digits = type_.decimal_bytes == 4   ? element_at<std::int32_t>(data, index)
                              : type_.decimal_bytes == 8 ? element_at<std::int64_t>(data, index)
                                                         : element_at<__int128_t>(data, index);
    const std::string text = fmt::format("{}e{}", digits, -static_cast<std::int64_t>(type_.scale));
    double number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc())
      refuse_array("the decimal " + text + " is out of range");
    return number;
  }

  template <class Offset>
  [[nodiscard]] std::string_view text_between(std::size_t index) const {
    const auto begin = element_at<Offset>(array_->buffers[1], index);
    const auto end = element_at<Offset>(array_->buffers[1], index + 1);
    if (begin == end) return {};
    if (begin < 0 || end < begin || array_->buffers[2] == nullptr) refuse_array("a text has a wrong offset");
    return {static_cast<const char*>(array_->buffers[2]) + begin, static_cast<std::size_t>(end - begin)};
  }

  /// A view is four 32-bit words. The first is the length. A short text fills the others; for a longer one,
  /// the last two say in which data buffer it lies and where. The array's last buffer has their sizes.
  [[nodiscard]] std::string_view viewed_text(std::size_t index) const {
    using View = std::array<std::uint32_t, 4>;
    constexpr std::size_t first_data_buffer = 2;
    const auto [length, prefix, buffer, start] = element_at<View>(array_->buffers[1], index);
    if (length <= sizeof(View) - sizeof length)
      return {static_cast<const char*>(array_->buffers[1]) + (index * sizeof(View)) + sizeof length, length};
    const auto last_buffer = static_cast<std::size_t>(array_->n_buffers) - 1;
    if (first_data_buffer + buffer >= last_buffer ||
        std::int64_t{start} + length > element_at<std::int64_t>(array_->buffers[last_buffer], buffer))
      refuse_array("a text lies outside its buffer");
    return {static_cast<const char*>(array_->buffers[first_data_buffer + buffer]) + start, length};
  }

  const ArrowArray* array_;
  ArrowType type_;
  std::size_t offset_;
};

/// The cells of a chunk, with its dictionary and all three sources of nulls taken into account.
class Cells {
 public:
  Cells(const ArrowSchema& schema, const ColumnChunk& chunk)
      : chunk_(&chunk), own_(chunk.array, *plain_type(schema.format)) {
    if (chunk.first + chunk.count > own_.size()) refuse_array("it is shorter than its table");
    if (schema.dictionary == nullptr) return;
    if (chunk.array.dictionary == nullptr) refuse_array("it lacks its dictionary");
    dictionary_.emplace(*chunk.array.dictionary, *plain_type(schema.dictionary->format));
  }

  [[nodiscard]] const Values& values() const { return dictionary_ ? *dictionary_ : own_; }

  /// Where a row's value lies in `values()`, or nothing if it is null.
  [[nodiscard]] std::optional<std::size_t> find(std::size_t row) const {
    if (chunk_->records != nullptr && is_null_at(*chunk_->records, row)) return std::nullopt;
    if (own_.is_null(chunk_->first + row)) return std::nullopt;
    if (!dictionary_) return chunk_->first + row;
    const std::uint64_t position = own_.position(chunk_->first + row);
    if (position >= dictionary_->size()) refuse_array("a value lies outside its dictionary");
    return dictionary_->is_null(position) ? std::nullopt : std::optional<std::size_t>(position);
  }

 private:
  const ColumnChunk* chunk_;
  Values own_;
  std::optional<Values> dictionary_;
};

Column text_cells(const Cells& cells, std::size_t count) {
  std::vector<std::string> texts(count);
  std::vector<bool> missing(count);
  for (std::size_t row = 0; row < count; ++row) {
    const std::optional<std::size_t> index = cells.find(row);
    missing[row] = !index;
    if (index) texts[row] = cells.values().text(*index);
  }
  return {{}, Tensor(std::move(texts)), std::move(missing)};
}

template <class Float>
Tensor with_nans(const Tensor& numbers, const std::vector<std::size_t>& null_rows) {
  const std::vector<double> doubles = numbers.to_doubles();
  std::vector<Float> cells(doubles.begin(), doubles.end());
  for (const std::size_t row : null_rows) cells[row] = std::numeric_limits<Float>::quiet_NaN();
  return Tensor(std::move(cells));
}

/// The numbers keep their dtype unless one is null, which takes a float to hold NaN.
Tensor number_cells(const Cells& cells, std::size_t count, DType dtype) {
  const std::size_t size = dtype_bits(dtype) / 8;
  const auto memory = allocate(dtype, {count});
  std::fill_n(memory.get(), count * size, std::byte{0});
  std::vector<std::size_t> null_rows;
  for (std::size_t row = 0; row < count; ++row) {
    if (const std::optional<std::size_t> index = cells.find(row)) {
      cells.values().copy_number(*index, memory.get() + (row * size));
    } else {
      null_rows.push_back(row);
    }
  }
  Tensor numbers(dtype, {count}, memory.get(), memory);
  if (null_rows.empty()) return numbers;
  return dtype == DType::f32 ? with_nans<float>(numbers, null_rows) : with_nans<double>(numbers, null_rows);
}

}  // namespace

ColumnType column_type(const ArrowSchema& schema) {
  const std::optional<ArrowType> type = value_type(schema);
  if (!type) return ColumnType::unused;
  return type->is_text() ? ColumnType::text : ColumnType::number;
}

std::optional<TimeUnit> time_unit(const ArrowSchema& schema) {
  // "td" is a date, "ts" a timestamp and "tD" a duration. The third letter is the unit.
  constexpr std::string_view letters = "Dsmun";
  constexpr std::array<std::int64_t, 5> nanoseconds = {86'400'000'000'000, 1'000'000'000, 1'000'000, 1000, 1};
  const std::string_view format = schema.format;
  const bool is_duration = format.starts_with("tD");
  const bool is_time = is_duration || format.starts_with("td") || format.starts_with("ts");
  const std::size_t unit = is_time && format.size() > 2 ? letters.find(format[2]) : std::string_view::npos;
  if (unit == std::string_view::npos || schema.dictionary != nullptr) return std::nullopt;
  return TimeUnit{is_duration, nanoseconds.at(unit)};
}

std::string type_text(const ArrowSchema& schema) {
  const std::string_view format = (schema.dictionary != nullptr ? *schema.dictionary : schema).format;
  if (format.starts_with('t')) return "dates or times";
  if (format == "+r") return "run-end encoded values";
  if (format.starts_with('+')) return "lists or other nested values";
  if (format == "z" || format == "Z" || format == "vz" || format.starts_with("w:")) return "bytes";
  return fmt::format("values of the Arrow format \"{}\"", format);
}

Column decode_column(const ArrowSchema& schema, const ColumnChunk& chunk,
                     const std::shared_ptr<const void>& owner) {
  const ArrowType type = *value_type(schema);
  const Cells cells(schema, chunk);
  if (type.is_text()) return text_cells(cells, chunk.count);
  const bool has_nulls =
      may_have_nulls(chunk.array) || (chunk.records != nullptr && may_have_nulls(*chunk.records));
  if (type.encoding == Encoding::numbers && schema.dictionary == nullptr && !has_nulls) {
    const std::byte* data = cells.values().address(chunk.first);
    if (reinterpret_cast<std::uintptr_t>(data) % (dtype_bits(type.dtype) / 8) == 0)
      return {{}, Tensor(type.dtype, {chunk.count}, data, owner)};
  }
  return {{}, number_cells(cells, chunk.count, type.dtype)};
}

Column decode_times(const ArrowSchema& schema, const ColumnChunk& chunk, const TimeInput& wanted) {
  ArrowSchema integers = schema;
  integers.format = std::string_view(schema.format) == "tdD" ? "i" : "l";
  std::vector<double> counts = decode_column(integers, chunk, nullptr).values.to_doubles();
  const TimeUnit unit = time_unit(schema).value_or(TimeUnit());
  for (double& count : counts) count = wanted.of_count(count, unit);
  return {{}, Tensor(std::move(counts))};
}

}  // namespace modelkeep::arrow
