#include "models/sparse_block.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "models/cell_types.h"

namespace modelkeep {

SparseBlock::SparseBlock(std::size_t width, std::vector<std::size_t> starts, Tensor columns, Tensor values)
    : width_(width) {
  const auto owner = std::make_shared<const std::tuple<std::vector<std::size_t>, Tensor, Tensor>>(
      std::move(starts), std::move(columns), std::move(values));
  starts_ = std::get<0>(*owner);
  columns_ = std::get<1>(*owner).values<std::uint32_t>().data();
  values_ = std::get<2>(*owner).values<double>().data();
  owner_ = owner;
}

std::size_t SparseBlock::row_of(std::size_t entry) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(starts_, starts_[0] + entry) - starts_.begin()) -
         1;
}

SparseBlock SparseBlock::slice(std::size_t begin, std::size_t end) const {
  SparseBlock part = *this;
  part.starts_ = starts_.subspan(begin, end - begin + 1);
  part.columns_ += start(begin);
  part.values_ += start(begin);
  return part;
}

SparseBlock SparseBlock::with_values(Tensor values) const {
  SparseBlock changed = *this;
  changed.values_ = values.values<double>().data();
  changed.values_owner_ = std::make_shared<const Tensor>(std::move(values));
  return changed;
}

void SparseBlock::scatter(double* matrix) const {
  for (std::size_t index = 0; index < rows(); ++index, matrix += width_) {
    const SparseRow entries = row(index);
    for (std::size_t i = 0; i < entries.size(); ++i) matrix[entries.columns[i]] = entries.values[i];
  }
}

void SparseBlock::unscatter(double* matrix) const {
  for (std::size_t index = 0; index < rows(); ++index, matrix += width_) {
    for (const std::uint32_t column : row(index).columns) matrix[column] = 0;
  }
}

SparseBuilder::SparseBuilder(std::size_t width, std::size_t rows, std::size_t entries) : width_(width) {
  lists_.starts.reserve(rows + 1);
  lists_.starts.push_back(0);
  lists_.columns.reserve(entries);
  lists_.values.reserve(entries);
}

void SparseBuilder::end_unsorted_row(DType dtype) {
  const std::size_t first = lists_.starts.back();
  sorted_.clear();
  for (std::size_t i = first; i < lists_.values.size(); ++i)
    sorted_.push_back({lists_.columns[i], i, lists_.values[i]});
  std::ranges::sort(sorted_, {}, [](const Entry& entry) { return std::pair(entry.column, entry.order); });
  lists_.columns.resize(first);
  lists_.values.resize(first);
  for (const Entry& entry : sorted_) {
    if (lists_.columns.size() == first || lists_.columns.back() != entry.column) {
      add(entry.column, entry.value);
      continue;
    }
    const double sum = rounded(lists_.values.back() + entry.value, dtype);
    lists_.values.back() = as_stored_entry(dtype == DType::boolean ? std::min(sum, 1.0) : sum);
  }
  end_row();
}

SparseBlock SparseBuilder::finish() && {
  return {width_, std::move(lists_.starts), Tensor(std::move(lists_.columns)),
          Tensor(std::move(lists_.values))};
}

}  // namespace modelkeep
