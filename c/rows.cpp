#include "rows.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <limits>

#include "arguments.h"

namespace modelkeep::c {
namespace {

/// The offset of the first byte that is not part of valid UTF-8, or the size if there is none.
std::size_t valid_prefix(std::span<const char> text) {
  const auto* const bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  std::size_t offset = 0;
  while (offset < text.size()) {
    utf8proc_int32_t character = 0;
    const auto length =
        bytes[offset] < 0x80 ? 1 : utf8proc_iterate(bytes + offset, std::ssize(text) - offset, &character);
    if (length < 0) break;
    offset += length;
  }
  return offset;
}

/// Reads one column. Its errors name only the member that is wrong, and the caller adds which column it is.
class ColumnReader {
 public:
  ColumnReader(const modelkeep_column& column, std::size_t position, std::size_t rows)
      : given_(column), position_(position), rows_(rows) {}

  [[nodiscard]] Column read() const {
    const std::span name = elements(given_.name.data, given_.name.size, "name");
    Column column{{name.begin(), name.end()}, values()};
    if (given_.dtype == MODELKEEP_TEXT && has_missing())
      column.missing.assign(given_.missing, given_.missing + rows_);
    return column;
  }

 private:
  [[nodiscard]] Tensor values() const {
    switch (given_.dtype) {
      case MODELKEEP_F64: return numbers<double, double>();
      case MODELKEEP_F32: return numbers<float, float>();
      case MODELKEEP_I64: return numbers<std::int64_t, double>();
      case MODELKEEP_U64: return numbers<std::uint64_t, double>();
      case MODELKEEP_BOOL: return flags();
      case MODELKEEP_TEXT: return texts();
      default: refuse("dtype", fmt::format("expected a dtype of numbers or text, found {}", given_.dtype));
    }
  }

  template <class T>
  [[nodiscard]] std::span<const T> cells() const {
    return elements(static_cast<const T*>(given_.values), rows_, "values");
  }

  [[nodiscard]] bool is_missing(std::size_t row) const {
    return given_.missing != nullptr && given_.missing[row] != 0;
  }

  [[nodiscard]] bool has_missing() const {
    return given_.missing != nullptr &&
           std::any_of(given_.missing, given_.missing + rows_, [](std::uint8_t flag) { return flag != 0; });
  }

  template <class Real, class Cells>
  [[nodiscard]] Tensor with_nans(const Cells& cells) const {
    std::vector<Real> numbers(rows_, std::numeric_limits<Real>::quiet_NaN());
    for (std::size_t row = 0; row < rows_; ++row) {
      if (!is_missing(row)) numbers[row] = static_cast<Real>(cells[row]);
    }
    return Tensor(std::move(numbers));
  }

  /// A column that has missing cells becomes one of `Real`, as it does in pandas.
  template <class T, class Real>
  [[nodiscard]] Tensor numbers() const {
    const std::span numbers = cells<T>();
    return has_missing() ? with_nans<Real>(numbers) : Tensor(dtype_of<T>, {rows_}, numbers.data(), nullptr);
  }

  [[nodiscard]] Tensor flags() const {
    const std::span bytes = cells<std::uint8_t>();
    const std::vector<bool> flags(bytes.begin(), bytes.end());
    return has_missing() ? with_nans<double>(flags) : Tensor(flags);
  }

  [[nodiscard]] Tensor texts() const {
    const std::span given = cells<modelkeep_text>();
    std::vector<std::string> texts(rows_);
    for (std::size_t row = 0; row < rows_; ++row) {
      if (is_missing(row)) continue;
      // C tends to mean a missing text by null, and Go an empty one, so neither is guessed.
      if (given[row].data == nullptr)
        refuse_cell(row, "expected text, found NULL; give \"\" for the empty text, or mark it as missing");
      const std::span text = elements(given[row].data, given[row].size, "values");
      if (const std::size_t valid = valid_prefix(text); valid < text.size()) {
        refuse_cell(row, fmt::format("expected UTF-8, found the byte 0x{:02x} at offset {}",
                                     static_cast<unsigned char>(text[valid]), valid));
      }
      texts[row].assign(text.data(), text.size());
    }
    return Tensor(std::move(texts));
  }

  [[noreturn]] void refuse_cell(std::size_t row, std::string problem) const {
    throw with_name({std::move(problem), row, position_}, {given_.name.data, given_.name.size});
  }

  const modelkeep_column& given_;
  std::size_t position_;
  std::size_t rows_;
};

}  // namespace

TensorView matrix_of(modelkeep_dtype dtype, const void* values, const std::size_t* shape, std::size_t rank) {
  constexpr std::size_t max_rank = 64;
  if (dtype != MODELKEEP_F64 && dtype != MODELKEEP_F32)
    refuse("dtype", fmt::format("expected MODELKEEP_F64 or MODELKEEP_F32, found {}", dtype));
  if (rank == 0 || rank > max_rank) refuse("rank", fmt::format("expected 1 to {}, found {}", max_rank, rank));
  const std::span axes = elements(shape, rank, "shape");
  TensorView matrix(dtype == MODELKEEP_F64 ? DType::f64 : DType::f32, {axes.begin(), axes.end()}, values);
  const std::size_t size = dtype == MODELKEEP_F64 ? sizeof(double) : sizeof(float);
  check_elements(values, matrix.size(), size, size, "values");
  return matrix;
}

Table table_of(std::span<const modelkeep_column> given, std::size_t rows) {
  if (given.empty()) refuse("column_count", "expected at least one column, found 0");
  std::vector<Column> columns;
  columns.reserve(given.size());
  try {
    for (const modelkeep_column& column : given)
      columns.push_back(ColumnReader(column, columns.size(), rows).read());
  } catch (const InvalidCell&) {
    throw;
  } catch (InvalidInput& error) {
    error.relocate({.field = fmt::format("columns[{}].{}", columns.size(), error.place().field)});
    throw;
  }
  return Table(std::move(columns));
}

InvalidCell with_name(InvalidCell error, std::string_view name) {
  if (!name.empty()) error.relocate({.field = fmt::format("row {}, column \"{}\"", error.row(), name)});
  return error;
}

}  // namespace modelkeep::c
