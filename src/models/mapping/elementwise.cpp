// Puts every cell through a chain of operations, such as "add 1, then take the logarithm". The cells of a
// block go through one operation together before the next starts. They are taken a column at a time only if
// the columns differ in their operands or dtypes.

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "kernels/elementary.h"
#include "kernels/row_math.h"
#include "modelkeep/error.h"
#include "models/classical/learned.h"
#include "models/classical/map_entries.h"
#include "models/mapping/mapping.h"
#include "models/mapping/operation.h"

namespace modelkeep::mapping {
namespace {

class Chain {
 public:
  Chain() = default;
  Chain(Fields& fields, std::string_view name, std::size_t width) {
    constexpr std::size_t max_operations = 256;
    const bool approximates = fields.flag("approximates", false);
    if (fields.list(name).size() > max_operations) fields.refuse(name, "at most 256 operations");
    for (Fields* entry : fields.records(name)) operations_.emplace_back(*entry, width, approximates);
    keeps_zero_ = !differs_by_column() && maps_zero_to_zero();
  }

  [[nodiscard]] std::size_t work() const { return 16 * operations_.size(); }
  [[nodiscard]] bool differs_by_column() const {
    return std::ranges::any_of(operations_, &Operation::differs_by_column);
  }
  [[nodiscard]] bool has_test() const { return std::ranges::any_of(operations_, &Operation::is_test); }
  [[nodiscard]] bool is_square_root() const {
    return operations_.size() == 1 && operations_.front().is_square_root();
  }
  /// Whether the absent entries of a sparse matrix can stay absent.
  [[nodiscard]] bool keeps_zero() const { return keeps_zero_; }

  [[nodiscard]] DType result_dtype(CellFacts facts) const {
    for (const Operation& operation : operations_) facts = operation.after(facts);
    return facts.dtype.value_or(DType::f64);
  }

  void apply(std::span<double> cells, CellFacts facts, Operation::Refuse refuse) const {
    for (const Operation& operation : operations_) {
      operation.apply(cells, facts, refuse);
      facts = operation.after(facts);
    }
  }

 private:
  [[nodiscard]] bool maps_zero_to_zero() const {
    double zero = 0;
    bool is_refused = false;
    apply({&zero, 1}, {}, [&](std::size_t, const std::string&) { is_refused = true; });
    return zero == 0 && !is_refused;
  }

  std::vector<Operation> operations_;
  bool keeps_zero_ = true;
};

class Elementwise final : public Mapping {
 public:
  explicit Elementwise(Fields& fields)
      : Mapping(fields),
        width_(fields.count("feature_count", 1, max_features)),
        forward_(fields, "operations", width_),
        dtypes_(static_cast<DTypes>(fields.choice("dtypes", {"each", "joined", "float"}, 0))) {
    constexpr std::array<AcceptedValues, 3> accepted = {
        {{.missing = true, .bound = std::nullopt}, {.missing = true}, {}}};
    accepted_ = accepted.at(fields.choice("accepts", {"anything", "finite_or_missing", "finite"}, 0));
    const bool inverts = fields.has("inverse_operations");
    if (inverts) inverse_ = Chain(fields, "inverse_operations", width_);
    describe(fields, one_for_each(width_, inverts));
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const Chain& chain = method == Method::transform ? forward_ : inverse_;
    const CellTypes given = std::exchange(context.types, CellTypes());
    if (follows_dtypes() && dtypes_ == DTypes::each && given.container() == Container::data_frame)
      return map_frame(chain, rows, given, context);
    CellFacts facts;
    if (follows_dtypes()) facts.dtype = dtypes_ == DTypes::floats ? given.for_arithmetic() : given.joined();
    const bool stays_sparse = given.is_sparse() && chain.keeps_zero();
    context.types =
        CellTypes(chain.result_dtype(facts), stays_sparse ? Container::sparse_matrix : Container::plain);
    if (stays_sparse) return map_stored(chain, rows.to_sparse(), facts);
    if (!chain.differs_by_column()) return map_all(chain, rows, facts);
    return map_by_column(chain, rows,
                         [&](std::size_t column) { return CellFacts{facts.dtype, false, column}; });
  }

 private:
  /// Which dtype a column is taken in: its own if it is in a data frame, the one that all the columns have in
  /// common, or the float that a scaler would work in.
  enum class DTypes : std::uint8_t { each, joined, floats };

  /// A block of about this many cells stays in the first cache from one operation to the next.
  static constexpr std::size_t cached_cells = 2048;

  [[nodiscard]] Tensor map_all(const Chain& chain, const Block& rows, const CellFacts& facts) const {
    const BlockPlan plan{.work = width_ * chain.work(),
                         .max_rows = std::max<std::size_t>(cached_cells / width_, 1),
                         .accepted = accepted_,
                         .takes_float32 = true};
    // A square root costs less than the passes that widen and round, so it has one pass of its own.
    const bool is_float_root = chain.is_square_root() && facts.dtype == DType::f32;
    return map_rows(rows, plan, width_, [&](const RowBlock& block, double* out) {
      if (block.floats == nullptr) {
        std::copy_n(block.values, block.count * width_, out);
      } else if (is_float_root) {
        return kernels::widened_roots({block.floats, block.count * width_}, out);
      } else {
        kernels::widen(block.floats, block.count * width_, out);
      }
      chain.apply({out, block.count * width_}, facts, [&](std::size_t index, const std::string& problem) {
        throw InvalidCell(problem, block.first + (index / width_), index % width_);
      });
    });
  }

  [[nodiscard]] Tensor map_by_column(const Chain& chain, const Block& rows,
                                     FunctionRef<CellFacts(std::size_t)> facts_of) const {
    const BlockPlan plan = column_plan(width_, chain.work(), accepted_);
    return map_rows(rows, plan, width_, [&](const RowBlock& block, double* out) {
      map_columns(block, out, [&](std::size_t column, std::span<double> cells) {
        chain.apply(cells, facts_of(column), [&](std::size_t index, const std::string& problem) {
          throw InvalidCell(problem, block.first + index, column);
        });
      });
    });
  }

  [[nodiscard]] Tensor map_frame(const Chain& chain, const Block& rows, const CellTypes& given,
                                 BlockContext& context) const {
    const auto facts_of = [&](std::size_t column) { return CellFacts{given.at(column).dtype, true, column}; };
    std::vector<ColumnDType> results;
    bool is_uniform = !chain.differs_by_column();
    for (std::size_t column = 0; column < width_; ++column) {
      results.push_back({chain.result_dtype(facts_of(column)), given.at(column).storage});
      is_uniform = is_uniform && given.at(column).dtype == given.at(0).dtype;
    }
    context.types = CellTypes(results, Container::data_frame);
    return is_uniform ? map_all(chain, rows, facts_of(0)) : map_by_column(chain, rows, facts_of);
  }

  /// Maps only the entries that a sparse matrix stores.
  [[nodiscard]] SparseBlock map_stored(const Chain& chain, const SparseBlock& rows,
                                       const CellFacts& facts) const {
    const bool drops_zeros = chain.has_test();
    return map_entries(rows, accepted_, [&](const RowBlock& block, double* out) {
      const std::span given = block.sparse->values();
      std::ranges::copy(given, out);
      chain.apply({out, given.size()}, facts, [&](std::size_t index, const std::string& problem) {
        throw InvalidCell(problem, block.first + block.sparse->row_of(index), block.sparse->columns()[index]);
      });
      for (std::size_t i = 0; i < given.size(); ++i) {
        if (out[i] == 0) out[i] = drops_zeros || is_absent_entry(given[i]) ? 0.0 : -0.0;
      }
    });
  }

  std::size_t width_;
  Chain forward_;
  Chain inverse_;
  DTypes dtypes_;
  AcceptedValues accepted_;
};

}  // namespace

std::unique_ptr<Predictor> open_elementwise(Fields& fields) { return open_as<Elementwise>(fields); }

}  // namespace modelkeep::mapping
