#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/record.h"
#include "modelkeep/table.h"
#include "modelkeep/tensor.h"
#include "modelkeep/work.h"

namespace modelkeep {

/// The argument of a model's methods, borrowed for the call: a tensor with a row per sample, or a Table.
/// A rank-1 tensor is one row, or one column for a model with a single input.
/// A Table's columns are matched by name if the model stores names, and otherwise taken in order.
class Rows {
 public:
  Rows(const TensorView& tensor) : tensor_(&tensor) {}
  Rows(const Table& table) : table_(&table) {}
  template <Element T>
  Rows(const std::vector<T>& values) : vector_(values) {}

  /// Null if the rows are a tensor.
  [[nodiscard]] const Table* table() const noexcept { return table_; }
  /// Null if the rows are a Table.
  [[nodiscard]] const TensorView* tensor() const noexcept { return vector_ ? &*vector_ : tensor_; }

 private:
  const TensorView* tensor_ = nullptr;
  const Table* table_ = nullptr;
  std::optional<TensorView> vector_;
};

/// What a model takes.
struct Inputs {
  /// Values in a row; unknown for a model that is unfitted or takes any width.
  std::optional<std::size_t> width = {};
  /// One for each value, or none if the model stores neither names nor types. Names may be empty.
  std::vector<ColumnSpec> columns = {};
};

/// A kind and the fields that passed its validation (see docs/kinds.md).
/// Immutable, cheap to copy and safe to share between threads.
class MODELKEEP_API Model {
 public:
  /// Throws UnsupportedFormat for an unknown kind, field or choice, and InvalidInput for a wrong value.
  Model(std::string_view kind, Record fields);

  [[nodiscard]] const std::string& kind() const noexcept;
  [[nodiscard]] const Record& fields() const noexcept;
  [[nodiscard]] const Inputs& inputs() const noexcept;
  /// The labels of a classifier, in the order of predict_proba's columns.
  [[nodiscard]] const std::optional<Tensor>& classes() const noexcept;
  /// The names of the methods below that this model has. The others throw InvalidInput.
  [[nodiscard]] std::vector<std::string> methods() const;

  [[nodiscard]] Tensor predict(const Rows& rows, const WorkOptions& work = {}) const;
  [[nodiscard]] Tensor predict_proba(const Rows& rows, const WorkOptions& work = {}) const;
  [[nodiscard]] Tensor decision_function(const Rows& rows, const WorkOptions& work = {}) const;
  [[nodiscard]] Tensor score_samples(const Rows& rows, const WorkOptions& work = {}) const;
  [[nodiscard]] Tensor transform(const Rows& rows, const WorkOptions& work = {}) const;
  [[nodiscard]] Tensor inverse_transform(const Rows& rows, const WorkOptions& work = {}) const;
  /// Accuracy for a classifier and R² for a regressor. A clustering takes no `targets`.
  [[nodiscard]] double score(const Rows& rows, const TensorView& targets = {},
                             const WorkOptions& work = {}) const;

  /// Calls the method of that name; any but `score`.
  [[nodiscard]] Tensor run(std::string_view method, const Rows& rows, const WorkOptions& work = {}) const;
  /// Headings for the `width` values that `method` gives for each row, such as "proba_Adelie".
  [[nodiscard]] std::vector<std::string> output_names(std::string_view method, std::size_t width) const;

 private:
  friend struct ModelAccess;
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace modelkeep
