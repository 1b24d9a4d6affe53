#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/mapping/knots.h"

namespace modelkeep::mapping {
namespace {

/// Tells which bin each cell falls in. A column's knots are the edges of its bins. The two outer edges serve
/// only `inverse_transform`, which gives the middle of a bin: a cell beyond them counts in the nearest bin.
class Binning final : public Mapping {
 public:
  explicit Binning(Fields& fields)
      : Mapping(fields),
        edges_(fields, 2, /*may_be_infinite=*/true),
        one_hot_(fields.flag("one_hot", false)),
        float32_edges_(fields.flag("float32_edges", false)) {
    Signature signature = one_for_each(edges_.columns(), true);
    if (one_hot_) {
      signature.transformed_width = first_bin(edges_.columns());
      signature.column_wise = false;
    }
    describe(fields, std::move(signature));
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const bool forward = method == Method::transform;
    const bool is_single = working_dtype(context.types) == DType::f32 && (forward || !one_hot_);
    const DType dtype = is_single ? DType::f32 : DType::f64;
    context.types = CellTypes(dtype);
    if (!forward) return middles(rows, dtype);
    Tensor bins = find_bins(rows);
    return one_hot_ ? Block(as_flags(bins)) : Block(std::move(bins));
  }

 private:
  /// A bin's position among those of all the columns.
  [[nodiscard]] std::size_t first_bin(std::size_t column) const { return edges_.offset(column) - column; }
  [[nodiscard]] std::size_t bin_count(std::size_t column) const { return edges_.of(column).size() - 1; }

  [[nodiscard]] Tensor find_bins(const Block& rows) const {
    const std::size_t width = edges_.columns();
    return map_rows(rows, column_plan(width, 16, {}), width, [this](const RowBlock& block, double* out) {
      map_columns(block, out, [this](std::size_t column, std::span<double> cells) {
        const KnotCounts counts = count_at_most(edges_.of(column).subspan(1, bin_count(column) - 1), cells);
        for (std::size_t i = 0; i < cells.size(); ++i)
          cells[i] = static_cast<double>(static_cast<std::int64_t>(counts[i]));
      });
    });
  }

  [[nodiscard]] SparseBlock as_flags(const Tensor& bins) const {
    const std::size_t width = edges_.columns();
    SparseBuilder flags(first_bin(width), bins.shape()[0], bins.size());
    const std::span cells = bins.values<double>();
    for (std::size_t first = 0; first < cells.size(); first += width) {
      for (std::size_t column = 0; column < width; ++column)
        flags.add(first_bin(column) + static_cast<std::size_t>(cells[first + column]), 1);
      flags.end_row();
    }
    return std::move(flags).finish();
  }

  [[nodiscard]] Tensor middles(const Block& rows, DType dtype) const {
    const DType of_edges = float32_edges_ ? DType::f32 : DType::f64;
    return map_rows(rows, {.work = rows.width()}, edges_.columns(), [&](const RowBlock& block, double* out) {
      for (std::size_t row = 0; row < block.count; ++row) {
        for (std::size_t column = 0; column < edges_.columns(); ++column) {
          const std::size_t bin =
              one_hot_ ? flagged_bin(block, row, column) : numbered_bin(block, row, column);
          const std::span edges = edges_.of(column);
          *out++ = rounded(rounded(edges[bin] + edges[bin + 1], of_edges) / 2, dtype);
        }
      }
    });
  }

  [[nodiscard]] std::size_t numbered_bin(const RowBlock& block, std::size_t row, std::size_t column) const {
    const double bin = std::trunc(block.at(row, column));
    const auto last = static_cast<double>(bin_count(column) - 1);
    if (bin < 0 || bin > last) refuse_outside(bin, 0, last, block.first + row, column);
    return static_cast<std::size_t>(bin);
  }

  [[nodiscard]] std::size_t flagged_bin(const RowBlock& block, std::size_t row, std::size_t column) const {
    const std::span flags = block.row(row).subspan(first_bin(column), bin_count(column));
    const auto largest = std::ranges::max_element(flags);
    if (*largest <= 0) {
      const std::string expected =
          fmt::format("a 1 in one of the {} from here", counted(flags.size(), "column"));
      throw InvalidCell(expected_found(expected, "none"), block.first + row, first_bin(column));
    }
    return static_cast<std::size_t>(largest - flags.begin());
  }

  KnotTable edges_;
  bool one_hot_;
  bool float32_edges_;
};

}  // namespace

std::unique_ptr<Predictor> open_binning(Fields& fields) { return open_as<Binning>(fields); }

}  // namespace modelkeep::mapping
