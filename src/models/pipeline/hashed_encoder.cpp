// The kind hashed_encoder turns text categories into numbers for a model that knows its categories only by
// their hashes. It gives three groups of columns: numbers that it passes on, flags that say whether a row
// passes a test, and statistics that it looks up in tables.
//
// A test asks whether a category has a certain hash, or whether a number is above a threshold. A table is
// looked up by a key, which mixes the hashes of some columns with the results of some tests. So a table can
// hold statistics for a combination such as "this shop, this weekday, and a price above 10".

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "core/buffer.h"
#include "core/text.h"
#include "models/classical/blocks.h"
#include "models/pipeline/city_hash.h"
#include "models/pipeline/count_table.h"
#include "models/pipeline/step.h"

namespace modelkeep::pipeline {
namespace {

std::int32_t category_hash(std::string_view text) { return static_cast<std::int32_t>(city_hash(text)); }

/// Mixes one more part into a key, which starts as 0.
std::uint64_t extended_key(std::uint64_t key, std::int32_t part) {
  constexpr std::uint64_t multiplier = 0x4906ba494954cb65;
  return (multiplier * key) + (multiplier * multiplier * static_cast<std::uint64_t>(std::int64_t{part}));
}

void extend_keys(const std::uint64_t* keys, std::span<const std::int32_t> parts, std::uint64_t* out) {
#pragma GCC unroll 4
  for (std::size_t row = 0; row < parts.size(); ++row) out[row] = extended_key(keys[row], parts[row]);
}

/// The categories of one column that the model can be seen to hold. It may hold more inside combinations.
struct HeldCategories {
  std::vector<double> tested_hashes;
  std::vector<Tensor> table_keys;

  bool operator()(std::string_view text) const {
    const std::int32_t hash = category_hash(text);
    return std::ranges::count(tested_hashes, hash) > 0 ||
           std::ranges::any_of(table_keys, [&](const Tensor& keys) {
             return std::ranges::binary_search(keys.values<std::uint64_t>(), extended_key(0, hash));
           });
  }
};

struct KeyedTable {
  KeyedTable(Fields& fields, std::size_t column_count, std::size_t test_count)
      : columns(read_positions(fields, "columns", column_count)),
        tests(read_positions(fields, "tests", test_count)),
        counts(fields) {}

  [[nodiscard]] bool is_of_one_column() const { return columns.size() == 1 && tests.empty(); }

  std::vector<std::size_t> columns;
  std::vector<std::size_t> tests;
  CountTable counts;
  /// Whether this is the table that tells which categories of its one column were seen in training.
  bool reports_unseen = false;
};

/// The parts from which the keys of a block are made. Each is a column with a value for every row.
class KeyParts {
 public:
  KeyParts(std::size_t rows, std::size_t parts) : rows_(rows), values_(rows * parts) {}

  [[nodiscard]] std::span<std::int32_t> operator[](std::size_t part) const {
    return {values_.data() + (part * rows_), rows_};
  }

 private:
  std::size_t rows_;
  Scratch<std::int32_t> values_;
};

class HashedEncoder final : public Step {
 public:
  explicit HashedEncoder(Fields& fields) {
    types_ = read_types(fields, fields.count("feature_count", 1, max_listed_width));
    (void)fields.choice("hash", {"city64_v1_low32"});
    kept_columns_ = read_positions(fields, "kept_columns", types_.size());
    use_columns(fields, "kept_columns", kept_columns_, ColumnType::number);
    read_tests(fields);
    flag_tests_ = read_positions(fields, "flag_tests", test_columns_.size());
    shape_.outputs = {read_tables(fields), ColumnType::number};
    shape_.inputs = read_columns_.settle(types_.size(), ColumnType::unused);
    for (const auto& [begin, end, type] : shape_.inputs.runs()) {
      if (type != ColumnType::text) continue;
      for (std::size_t column = begin; column < end; ++column) hashed_columns_.push_back(column);
    }
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows, BlockContext& context) const override {
    const Tensor matrix = as_f64(rows);
    context.types = CellTypes();
    const std::size_t count = rows.shape()[0];
    const std::size_t width = shape_.outputs.size();
    TensorBuffer<double> out({count, width});
    if (count == 0) return std::move(out).finish();
    const KeyParts hashes = hash_cells(matrix, context);
    const KeyParts passes = run_tests(matrix, hashes);
    const double* cells = matrix.values<double>().data();
    for (std::size_t row = 0; row < count; ++row) {
      double* next = out.data() + (row * width);
      for (const std::size_t column : kept_columns_) *next++ = cells[(row * types_.size()) + column];
      for (const std::size_t test : flag_tests_) *next++ = passes[test][row];
    }
    look_up(matrix, hashes, passes, out.data() + kept_columns_.size() + flag_tests_.size(), context);
    return std::move(out).finish();
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    if (output < kept_columns_.size()) return kept_columns_[output];
    output -= kept_columns_.size();
    return output < flag_tests_.size() ? std::optional(test_columns_[flag_tests_[output]]) : std::nullopt;
  }

  void visit_known_text(KnownTextVisitor visit) const override {
    std::map<std::size_t, HeldCategories> held;
    for (std::size_t test = 0; test < test_columns_.size(); ++test)
      held[test_columns_[test]].tested_hashes.push_back(test_values_[test]);
    for (const KeyedTable& table : tables_) {
      if (table.reports_unseen) held[table.columns[0]].table_keys.push_back(table.counts.keys());
    }
    for (const std::size_t column : hashed_columns_)
      visit(column, {.holds_hash_of = std::move(held[column])});
  }

 private:
  void use_columns(const Fields& fields, std::string_view name, std::span<const std::size_t> columns,
                   ColumnType type) {
    for (const std::size_t column : columns) {
      if (types_[column] != type) {
        fields.fail(name, expected_found(fmt::format("columns of {}", type_name(type)),
                                         fmt::format("column {}", column)));
      }
      read_columns_.add({column, column + 1, type});
    }
  }

  void read_tests(Fields& fields) {
    test_columns_ = read_positions(fields, "test_columns", types_.size());
    test_values_ = fields.tensor("test_values", DType::f64, {test_columns_.size()}).values<double>();
    missing_passes_ = fields.tensor("missing_passes", DType::boolean, {test_columns_.size()}).values<bool>();
    for (const std::size_t column : test_columns_) read_columns_.add({column, column + 1, types_[column]});
  }

  /// Returns the number of outputs.
  std::size_t read_tables(Fields& fields) {
    std::size_t width = kept_columns_.size() + flag_tests_.size();
    std::vector<bool> reported(types_.size());
    for (Fields* entry : fields.records("tables")) {
      KeyedTable& table = tables_.emplace_back(*entry, types_.size(), test_columns_.size());
      use_columns(*entry, "columns", table.columns, ColumnType::text);
      table.reports_unseen = table.is_of_one_column() && !reported[table.columns[0]];
      if (table.reports_unseen) reported[table.columns[0]] = true;
      width += table.counts.statistic_count();
    }
    check_width(fields, "tables", width);
    // A block has room for as many values in a row as the widest step gives, and the tests take room too.
    shape_.widest_inside = test_columns_.size();
    return width;
  }

  [[nodiscard]] KeyParts hash_cells(const Tensor& matrix, const BlockContext& context) const {
    KeyParts hashes(matrix.shape()[0], types_.size());
    const double* cells = matrix.values<double>().data();
    for (std::size_t row = 0; row < matrix.shape()[0]; ++row, cells += types_.size()) {
      for (const std::size_t column : hashed_columns_) {
        if (std::isnan(cells[column]))
          throw InvalidCell(expected_found("a category", "a missing value"), row, column);
        hashes[column][row] = category_hash(context.text(cells[column]));
      }
    }
    return hashes;
  }

  [[nodiscard]] KeyParts run_tests(const Tensor& matrix, const KeyParts& hashes) const {
    KeyParts passes(matrix.shape()[0], test_columns_.size());
    const double* cells = matrix.values<double>().data();
    for (std::size_t test = 0; test < test_columns_.size(); ++test) {
      const std::size_t column = test_columns_[test];
      const double value = test_values_[test];
      const std::span<std::int32_t> results = passes[test];
      if (types_[column] == ColumnType::text) {
        std::ranges::transform(hashes[column], results.begin(), [=](double hash) { return hash == value; });
        continue;
      }
      const std::int32_t if_missing = missing_passes_[test] ? 1 : 0;
      for (std::size_t row = 0; row < results.size(); ++row) {
        const auto number = static_cast<float>(cells[(row * types_.size()) + column]);
        results[row] = (number > value ? 1 : 0) | (std::isnan(number) ? if_missing : 0);
      }
    }
    return passes;
  }

  /// `out` points at the first row's first statistic.
  void look_up(const Tensor& matrix, const KeyParts& hashes, const KeyParts& passes, double* out,
               BlockContext& context) const {
    std::vector<std::uint32_t> entries(matrix.shape()[0]);
    // Neighbouring tables often differ only in their tests, and then share the first part of their keys.
    std::span<const std::size_t> columns;
    std::vector<std::uint64_t> of_columns(entries.size());
    std::vector<std::uint64_t> with_tests(entries.size());
    for (const KeyedTable& table : tables_) {
      if (!std::ranges::equal(columns, table.columns)) {
        columns = table.columns;
        std::ranges::fill(of_columns, 0);
        for (const std::size_t column : columns)
          extend_keys(of_columns.data(), hashes[column], of_columns.data());
      }
      std::span<const std::uint64_t> keys = of_columns;
      for (const std::size_t test : table.tests) {
        extend_keys(keys.data(), passes[test], with_tests.data());
        keys = with_tests;
      }
      table.counts.find(keys, entries.data());
      if (table.reports_unseen) report_unseen(table, entries, matrix, context);
      table.counts.write_statistics(entries, out, shape_.outputs.size());
      out += table.counts.statistic_count();
    }
  }

  void report_unseen(const KeyedTable& table, std::span<const std::uint32_t> entries, const Tensor& matrix,
                     BlockContext& context) const {
    const std::size_t absent = table.counts.keys().size();
    const auto first = std::ranges::find(entries, absent);
    if (first == entries.end()) return;
    const auto row = static_cast<std::size_t>(first - entries.begin());
    const double cell = matrix.values<double>()[(row * types_.size()) + table.columns[0]];
    context.unseen.push_back({.encoder = this,
                              .column = table.columns[0],
                              .count = static_cast<std::size_t>(std::count(first, entries.end(), absent)),
                              .example = in_quotes(context.text(cell))});
  }

  /// The type that each column had in training. `shape_.inputs` differs in marking those that are not read.
  ColumnTypes types_;
  ColumnClaims read_columns_;
  std::vector<std::size_t> hashed_columns_;
  std::vector<std::size_t> kept_columns_;
  std::vector<std::size_t> test_columns_;
  std::span<const double> test_values_;
  std::span<const bool> missing_passes_;
  std::vector<std::size_t> flag_tests_;
  /// A deque, because a table cannot be moved.
  std::deque<KeyedTable> tables_;
};

}  // namespace

StepPointer open_hashed_encoder(Fields& fields) { return std::make_unique<HashedEncoder>(fields); }

}  // namespace modelkeep::pipeline
