#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/cell_types.h"

namespace modelkeep {

/// The cells of one column whose category an encoder had not seen in training.
struct Unseen {
  /// Tells apart the encoders that read the same column.
  const void* encoder = nullptr;
  /// The column among the inputs of the step that has just run. It is empty if the cells were worked out from
  /// several.
  std::optional<std::size_t> column = {};
  std::size_t count = 0;
  std::string example = {};
};

/// What goes with one block of rows on its way through a model, beside the matrix of its values.
struct BlockContext {
  /// Describes the rows that a step is given. The step then changes it to describe the rows that it gives.
  CellTypes types;
  /// In a text column, the matrix holds a position in this list, or NaN for a missing cell.
  std::vector<std::string_view> texts = {};
  /// Whether the texts may have lost their outer spaces, as cells of a CSV file do.
  bool may_be_trimmed = false;
  /// Whether the model is a step of another. A later step may then magnify the last digits of its answer.
  bool is_step = false;
  /// The encoders add to this, and the Runner turns it into warnings.
  std::vector<Unseen> unseen = {};
  /// Null unless this is the block of no rows by which the Runner sizes the others (see block.h).
  std::size_t* widest_dense_row = nullptr;

  /// Reports that all the rows of a block are held at once with this many values each.
  void note_dense_row(std::size_t width) const {
    if (widest_dense_row != nullptr && width > *widest_dense_row) *widest_dense_row = width;
  }

  /// Returns the cell that stands for `text`, which must outlive the block.
  double add_text(std::string_view text) {
    texts.push_back(text);
    return static_cast<double>(texts.size() - 1);
  }
  [[nodiscard]] std::string_view text(double cell) const { return texts[static_cast<std::size_t>(cell)]; }
};

}  // namespace modelkeep
