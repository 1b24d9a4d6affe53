#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/lazy.h"
#include "models/block.h"

namespace modelkeep {

/// A copy of these columns of an f32 or f64 matrix, as f64.
[[nodiscard]] Tensor take_columns(const TensorView& rows, std::span<const std::size_t> columns);

/// Some of a block's columns, in any order and perhaps repeated. Taking them from sparse rows costs time for
/// each entry, however many columns are chosen.
class ColumnChoice {
 public:
  /// Each of `columns` must be below `width`.
  ColumnChoice(std::vector<std::size_t> columns, std::size_t width);

  [[nodiscard]] std::span<const std::size_t> columns() const { return columns_; }
  [[nodiscard]] std::size_t size() const { return columns_.size(); }
  [[nodiscard]] std::size_t operator[](std::size_t place) const { return columns_[place]; }

  /// The chosen columns, as f64 in the layout of `rows`.
  [[nodiscard]] Block take(const Block& rows) const;
  [[nodiscard]] SparseBlock take(const SparseBlock& rows) const;

 private:
  /// Finds the places in the choice that a column goes to.
  class Places {
   public:
    Places(std::span<const std::size_t> columns, std::size_t width);
    [[nodiscard]] std::span<const std::uint32_t> of(std::uint32_t column) const;

   private:
    /// For 32 neighbouring columns, which are chosen, and how many before them are.
    struct Group {
      std::uint32_t chosen = 0;
      std::uint32_t before = 0;
    };

    /// The chosen columns in ascending order, and where the places of each start in `places_`.
    std::vector<std::uint32_t> distinct_;
    std::vector<std::uint32_t> starts_;
    std::vector<std::uint32_t> places_;
    /// Empty if so few columns are chosen that it would dwarf them. `distinct_` is then searched.
    std::vector<Group> groups_;
  };

  std::vector<std::size_t> columns_;
  std::size_t width_;
  bool ascends_;
  std::unique_ptr<Lazy<Places>> places_ = std::make_unique<Lazy<Places>>();
};

}  // namespace modelkeep
