#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fields.h"
#include "modelkeep/model.h"

namespace modelkeep {

enum class Method : std::uint8_t {
  predict,
  predict_proba,
  decision_function,
  score_samples,
  transform,
  inverse_transform,
  score,
};

[[nodiscard]] std::string_view method_name(Method method);

/// What a model takes and gives.
struct Signature {
  std::vector<Method> methods = {};
  /// Values in an input row, where known.
  std::optional<std::size_t> input_width = {};
  /// Values in a row that `transform` gives and `inverse_transform` takes, where known.
  std::optional<std::size_t> transformed_width = {};
  /// A classifier's labels.
  std::optional<Tensor> classes = {};
  /// If not empty, the model opens and converts but every method fails with this reason.
  std::string cannot_run = {};
  /// Set by a kind that reads Tables itself, through `run_table`: the type of each input.
  std::vector<ColumnType> column_types = {};
  /// Hands `run` its tensor in the caller's shape, with no check of the width.
  bool checks_own_shape = false;
};

/// A validated model, ready to run. It is shared between threads and may point into the model's Record.
/// Whatever is costly to build (packed weights, a search tree) belongs in a Lazy member.
class Predictor {
 public:
  Predictor() = default;
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;
  virtual ~Predictor() = default;

  [[nodiscard]] virtual Signature signature() const = 0;

  /// `method` is one of the signature's. `rows` is an f64 or f32 matrix of the right width, perhaps with no
  /// rows. The result's first axis is the rows. A value that the model cannot take is an InvalidCell.
  [[nodiscard]] virtual Tensor run(Method method, const TensorView& rows) const = 0;

  /// For a signature with `column_types`: the table has those columns in that order, numbers as f64 and
  /// unused ones as NaN. It then gets every input but that of `inverse_transform`.
  [[nodiscard]] virtual Tensor run_table(Method method, const Table& rows) const;

  /// A score other than accuracy or R², which Model::score works out from `predict` when this is empty.
  /// The rows are as the caller gave them; see `as_matrix`.
  [[nodiscard]] virtual std::optional<double> own_score(const Rows& rows, const Inputs& inputs) const;

  /// Headings for the output of `transform`, given those of the input (perhaps none). Empty: numbered.
  [[nodiscard]] virtual std::vector<std::string> transformed_names(
      const std::vector<std::string>& inputs) const;
};

struct Kind {
  std::string_view name;
  /// Validates the fields; see Fields for the errors. `inputs`, `targets`, `training`, `origin` and `probes`
  /// are allowed in every kind. Null for a kind whose fields are the user's own.
  std::unique_ptr<Predictor> (*open)(Fields& fields);
};

/// `Kind::open` for a Predictor whose constructor validates.
template <class T>
std::unique_ptr<Predictor> open_as(Fields& fields) {
  return std::make_unique<T>(fields);
}

/// The Predictor of a model that holds data but cannot be run.
[[nodiscard]] std::unique_ptr<Predictor> not_runnable(std::string reason);

/// The library's own view of a Model.
struct ModelAccess {
  static const Predictor& predictor(const Model& model);
  static const Signature& signature(const Model& model);
};

}  // namespace modelkeep
