#include "core/table_rows.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "core/buffer.h"
#include "core/dtype.h"

namespace modelkeep {
namespace {

/// Rows are gathered this many at a time, so that the scattered writes stay in the cache.
constexpr std::size_t band_rows = 64;
using Band = std::array<double, band_rows>;

/// `count` cells of a column as doubles: where they lie if they are f64, and otherwise in `band`.
const double* band_of(const Column& column, std::size_t first, std::size_t count, Band& band,
                      std::vector<std::string_view>& texts) {
  if (column.values.dtype() == DType::f64) return column.values.values<double>().data() + first;
  if (column.values.dtype() != DType::text) {
    copy_as_doubles(column.values, first, std::span(band).first(count));
    return band.data();
  }
  for (std::size_t row = 0; row < count; ++row) {
    const bool missing = !column.missing.empty() && column.missing[first + row];
    band[row] = missing ? std::numeric_limits<double>::quiet_NaN() : static_cast<double>(texts.size());
    if (!missing) texts.emplace_back(column.values.values<std::string>()[first + row]);
  }
  return band.data();
}

}  // namespace

std::vector<std::string> headings_of(const Table& table) {
  std::vector<std::string> headings;
  headings.reserve(table.columns().size());
  for (const Column& column : table.columns()) headings.push_back(column.name);
  return headings;
}

void gather_rows(const Table& table, std::size_t begin, std::size_t end, double* out,
                 std::vector<std::string_view>& texts) {
  const std::size_t width = table.columns().size();
  Band band{};
  for (std::size_t first = begin; first < end; first += band_rows) {
    const std::size_t count = std::min(band_rows, end - first);
    for (std::size_t column = 0; column < width; ++column) {
      const double* cells = band_of(table.columns()[column], first, count, band, texts);
      double* target = out + ((first - begin) * width) + column;
      for (std::size_t row = 0; row < count; ++row) target[row * width] = cells[row];
    }
  }
}

Tensor strided_copy(const TensorView& source, std::size_t first, std::size_t count, std::size_t stride) {
  if (source.dtype() == DType::text) {
    std::vector<std::string> texts(count);
    for (std::size_t i = 0; i < count; ++i) texts[i] = source.values<std::string>()[first + (i * stride)];
    return Tensor(std::move(texts));
  }
  const std::size_t size = dtype_bits(source.dtype()) / 8;
  if (size == 0) throw InvalidInput("a table cannot hold numbers that are packed into parts of a byte");
  const auto bytes = source.bytes();
  const auto copy = allocate(source.dtype(), {count});
  for (std::size_t i = 0; i < count; ++i)
    std::memcpy(copy.get() + (i * size), &bytes[(first + (i * stride)) * size], size);
  return {source.dtype(), {count}, copy.get(), copy};
}

Table slice_rows(const Table& table, std::size_t first, std::size_t count) {
  if (count == table.rows()) return table;
  std::vector<Column> columns;
  for (const Column& column : table.columns()) {
    Column& part = columns.emplace_back(Column{column.name, strided_copy(column.values, first, count, 1)});
    part.storage = column.storage;
    for (std::size_t row = first; row < first + count && !column.missing.empty(); ++row)
      part.missing.push_back(column.missing[row]);
  }
  return Table(std::move(columns));
}

Tensor stack_rows(std::span<const Tensor> parts) {
  if (parts.size() == 1) return parts.front();
  const DType dtype = parts.front().dtype();
  Shape shape = parts.front().shape();
  for (const Tensor& part : parts.subspan(1)) shape[0] += part.shape()[0];
  if (dtype == DType::text) {
    std::vector<std::string> texts;
    for (const Tensor& part : parts)
      texts.insert(texts.end(), part.values<std::string>().begin(), part.values<std::string>().end());
    return {std::move(texts), std::move(shape)};
  }
  const auto memory = allocate(dtype, shape);
  std::byte* next = memory.get();
  for (const Tensor& part : parts) next = std::ranges::copy(part.bytes(), next).out;
  return {dtype, std::move(shape), memory.get(), memory};
}

}  // namespace modelkeep
