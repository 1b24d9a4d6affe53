#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "modelkeep/model.h"

namespace modelkeep::testing {

/// A row-major matrix without its cells of +0.0.
class CompressedMatrix {
 public:
  CompressedMatrix(const std::vector<double>& cells, std::size_t width) : width_(width) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i] != 0 || std::signbit(cells[i])) {
        columns_.push_back(i % width);
        values_.push_back(cells[i]);
      }
      if ((i + 1) % width == 0) starts_.push_back(values_.size());
    }
  }

  [[nodiscard]] SparseRows view() const { return {width_, starts_, columns_, values_}; }

 private:
  std::size_t width_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<std::size_t> columns_;
  std::vector<double> values_;
};

}  // namespace modelkeep::testing
