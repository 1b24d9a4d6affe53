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

/// A sparse matrix in the CSR layout, with a row for each sample. It only points to its three vectors. Row i
/// has the entries from `starts[i]` up to `starts[i + 1]`, which may be in any order. The values of a column
/// that a row lists twice are added up.
///
///   std::vector<int> starts = {0, 2, 3}, columns = {7, 90000, 12};
///   std::vector<double> values = {1.5, 2.0, 1.0};
///   Tensor answers = model.predict(SparseRows{100000, starts, columns, values});  // two rows
struct SparseRows {
  std::size_t width = 0;
  /// Integers of 32 or 64 bits, one more than there are rows.
  TensorView starts = {};
  /// Integers of 32 or 64 bits, and real numbers of any dtype: one of each for every entry.
  TensorView columns = {};
  TensorView values = {};
};

/// The rows that a model's methods take. It only points to them, so use it as an argument and do not keep it.
///
/// A tensor has one row for each sample. If it has rank 1 it is a single row, or a single column for a model
/// with one input. A Table's columns are matched to the model as `match_columns` describes.
class Rows {
 public:
  Rows(const TensorView& tensor, Container container = Container::plain)
      : tensor_(&tensor), container_(container) {}
  Rows(const Table& table, Container container = Container::plain) : table_(&table), container_(container) {}
  Rows(const SparseRows& matrix) : sparse_(&matrix), container_(Container::sparse_matrix) {}
  template <Element T>
  Rows(const std::vector<T>& values) : vector_(values) {}

  // One of these three is the rows, and the others are null.
  [[nodiscard]] const Table* table() const noexcept { return table_; }
  [[nodiscard]] const TensorView* tensor() const noexcept { return vector_ ? &*vector_ : tensor_; }
  [[nodiscard]] const SparseRows* sparse() const noexcept { return sparse_; }
  [[nodiscard]] Container container() const noexcept { return container_; }

 private:
  const TensorView* tensor_ = nullptr;
  const Table* table_ = nullptr;
  const SparseRows* sparse_ = nullptr;
  std::optional<TensorView> vector_;
  Container container_ = Container::plain;
};

/// What a model takes.
struct Inputs {
  /// The number of values in a row. It is empty for a model that is unfitted or takes any width.
  std::optional<std::size_t> width = {};
  /// The name and type of each value. This is empty if the model stores no names and takes only numbers, and
  /// all the names are empty if it stores only types.
  std::vector<ColumnSpec> columns = {};
};

/// For each of a model's inputs, the position of its column among a table's `headings`.
///
/// A model with names takes its columns by name, in any order, and never by position. A heading that differs
/// only in letter case or outer spaces serves if there is no exact one, and pandas' "Unnamed: 0" is the same
/// as an empty first heading. An `unused` input that is absent or repeated has no position; any other makes
/// this throw InvalidInput. A model without names takes all the columns in order, and this throws
/// ShapeMismatch if their number is wrong.
[[nodiscard]] MODELKEEP_API std::vector<std::optional<std::size_t>> match_columns(
    const Inputs& inputs, const std::vector<std::string>& headings);

/// A trained model, or saved state. It consists of a kind, such as "kmeans", and the fields that define a
/// model of that kind, such as "centers". It is immutable, cheap to copy and safe to share between threads.
class MODELKEEP_API Model {
 public:
  /// Checks the fields against the kind's rules. Throws UnsupportedFormat for an unknown kind, field or
  /// choice, and InvalidInput for a wrong value.
  Model(std::string_view kind, Record fields);

  [[nodiscard]] const std::string& kind() const noexcept;
  [[nodiscard]] const Record& fields() const noexcept;
  [[nodiscard]] const Inputs& inputs() const;
  /// The labels of a classifier, in the order of predict_proba's columns.
  [[nodiscard]] const std::optional<Tensor>& classes() const noexcept;
  /// The names of the methods below that this model has. The others throw InvalidInput.
  [[nodiscard]] std::vector<std::string> methods() const;

  /// The user's own notes, such as an author or metrics. They are no fields, and change no answer.
  [[nodiscard]] const Record& notes() const noexcept;
  /// The same model with these notes added to its own. One replaces a note of its name, and a null removes
  /// it. Throws InvalidInput unless each is text, a number, a bool, or a list or record of those.
  [[nodiscard]] Model with_notes(const Record& changes) const;

  // These mean what they do in scikit-learn, and the first axis of each result is the rows. They throw
  // ShapeMismatch for rows of the wrong width, and InvalidCell for a value that the model cannot take.

  /// A label of the dtype of `classes()`, the number of a cluster, or the predicted numbers.
  [[nodiscard]] Tensor predict(const Rows& rows, const WorkOptions& work = {}) const;
  /// The probability of each class.
  [[nodiscard]] Tensor predict_proba(const Rows& rows, const WorkOptions& work = {}) const;
  /// The scores from which a classifier picks its label.
  [[nodiscard]] Tensor decision_function(const Rows& rows, const WorkOptions& work = {}) const;
  /// How usual each row is; lower means more unusual.
  [[nodiscard]] Tensor score_samples(const Rows& rows, const WorkOptions& work = {}) const;
  /// The rows once they are scaled, encoded or projected.
  [[nodiscard]] Tensor transform(const Rows& rows, const WorkOptions& work = {}) const;
  /// Takes rows like those that `transform` gives, and undoes it.
  [[nodiscard]] Tensor inverse_transform(const Rows& rows, const WorkOptions& work = {}) const;
  /// Accuracy for a classifier and R² for a regressor. A clustering takes no `targets`.
  [[nodiscard]] double score(const Rows& rows, const TensorView& targets = {},
                             const WorkOptions& work = {}) const;

  /// Calls the method of that name, which may be any but `score`.
  [[nodiscard]] Tensor run(std::string_view method, const Rows& rows, const WorkOptions& work = {}) const;
  /// The same for all the rows that a reader has left, of which only one block is in memory at a time. An
  /// InvalidCell counts its row from the first of them.
  [[nodiscard]] Tensor run(std::string_view method, TableReader& reader, const WorkOptions& work = {}) const;
  /// Headings for the `width` values that `method` gives for each row, such as "proba_Adelie".
  [[nodiscard]] std::vector<std::string> output_names(std::string_view method, std::size_t width) const;

 private:
  friend struct ModelAccess;
  struct State;
  std::shared_ptr<const State> state_;
  std::shared_ptr<const Record> notes_;
};

}  // namespace modelkeep
