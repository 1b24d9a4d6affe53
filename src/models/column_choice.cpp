#include "models/column_choice.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/buffer.h"
#include "core/sizes.h"

namespace modelkeep {
namespace {

constexpr std::uint32_t columns_in_group = 32;

/// std::popcount is a call to a library unless the build may assume the instruction.
std::uint32_t count_bits(std::uint32_t bits) {
  bits -= (bits >> 1U) & 0x55555555U;
  bits = (bits & 0x33333333U) + ((bits >> 2U) & 0x33333333U);
  return (((bits + (bits >> 4U)) & 0x0F0F0F0FU) * 0x01010101U) >> 24U;
}

template <class T>
void copy_columns(const TensorView& rows, std::span<const std::size_t> columns, double* out) {
  const T* row = rows.values<T>().data();
  for (std::size_t left = rows.shape()[0]; left > 0; --left, row += rows.shape()[1]) {
    for (const std::size_t column : columns) *out++ = row[column];
  }
}

}  // namespace

Tensor take_columns(const TensorView& rows, std::span<const std::size_t> columns) {
  TensorBuffer<double> taken({rows.shape()[0], columns.size()});
  if (rows.dtype() == DType::f32) {
    copy_columns<float>(rows, columns, taken.data());
  } else {
    copy_columns<double>(rows, columns, taken.data());
  }
  return std::move(taken).finish();
}

ColumnChoice::Places::Places(std::span<const std::size_t> columns, std::size_t width)
    : places_(columns.size()) {
  std::iota(places_.begin(), places_.end(), 0U);
  std::ranges::stable_sort(places_, {}, [&](std::uint32_t place) { return columns[place]; });
  for (std::uint32_t i = 0; i < places_.size(); ++i) {
    const auto column = static_cast<std::uint32_t>(columns[places_[i]]);
    if (!distinct_.empty() && distinct_.back() == column) continue;
    distinct_.push_back(column);
    starts_.push_back(i);
  }
  starts_.push_back(static_cast<std::uint32_t>(places_.size()));
  // With this spare one, even an empty span from `of` points to a value that may be read.
  places_.push_back(0);

  const std::size_t groups = ceil_div(width, std::size_t{columns_in_group});
  if (groups > 1024 * distinct_.size()) return;
  groups_.resize(groups);
  for (std::uint32_t rank = 0; rank < distinct_.size(); ++rank) {
    Group& group = groups_[distinct_[rank] / columns_in_group];
    if (group.chosen == 0) group.before = rank;
    group.chosen |= 1U << (distinct_[rank] % columns_in_group);
  }
}

inline std::span<const std::uint32_t> ColumnChoice::Places::of(std::uint32_t column) const {
  std::size_t rank = 0;
  std::size_t chosen = 0;
  if (groups_.empty()) {
    rank = static_cast<std::size_t>(std::ranges::lower_bound(distinct_, column) - distinct_.begin());
    chosen = rank < distinct_.size() && distinct_[rank] == column ? 1 : 0;
  } else {
    const Group group = groups_[column / columns_in_group];
    const std::uint32_t bit = column % columns_in_group;
    rank = group.before + count_bits(group.chosen & ((1U << bit) - 1));
    chosen = (group.chosen >> bit) & 1U;
  }
  return {&places_[starts_[rank]], starts_[rank + chosen] - starts_[rank]};
}

ColumnChoice::ColumnChoice(std::vector<std::size_t> columns, std::size_t width)
    : columns_(std::move(columns)),
      width_(width),
      ascends_(std::ranges::adjacent_find(columns_, std::greater_equal()) == columns_.end()) {}

Block ColumnChoice::take(const Block& rows) const {
  if (rows.sparse() != nullptr) return take(*rows.sparse());
  return take_columns(*rows.dense(), columns_);
}

SparseBlock ColumnChoice::take(const SparseBlock& rows) const {
  if (ascends_ && columns_.size() == width_) return rows;
  const Places& places = places_->get([this] { return Places(columns_, width_); });
  if (!ascends_) {
    SparseBuilder taken(size(), rows.rows());
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      const SparseRow entries = rows.row(row);
      for (std::size_t i = 0; i < entries.size(); ++i) {
        for (const std::uint32_t place : places.of(entries.columns[i])) taken.add(place, entries.values[i]);
      }
      taken.end_unsorted_row();
    }
    return std::move(taken).finish();
  }
  // Whether a column is chosen cannot be predicted. So every entry is written, and the next one overwrites it
  // if it is not chosen.
  const std::size_t room = std::min(rows.values().size(), rows.rows() * size()) + 1;
  TensorBuffer<std::uint32_t> columns({room});
  TensorBuffer<double> values({room});
  std::vector<std::size_t> starts(rows.rows() + 1);
  for (std::size_t row = 0, kept = 0; row < rows.rows(); starts[++row] = kept) {
    const SparseRow entries = rows.row(row);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const auto found = places.of(entries.columns[i]);
      columns[kept] = *found.data();
      values[kept] = entries.values[i];
      kept += found.size();
    }
  }
  return {size(), std::move(starts), std::move(columns).finish(), std::move(values).finish()};
}

}  // namespace modelkeep
