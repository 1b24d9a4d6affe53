#pragma once

// What a kind of model must provide. A Kind is a name and a function that checks a Record's fields and
// returns a Predictor. The Predictor does the arithmetic, and its Signature tells the rest of the library all
// that it needs to know, so that nothing else depends on a kind's name.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fields.h"
#include "modelkeep/model.h"

namespace modelkeep {

class Block;
struct BlockContext;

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

/// What one method gives for each row.
struct Output {
  DType dtype = DType::f64;
  /// The number of values. It is empty if it is known only once there are rows.
  std::optional<std::size_t> width = 1;
};

/// What a model takes and gives.
struct Signature {
  std::vector<Method> methods = {};
  /// The number of values in an input row, where it is known.
  std::optional<std::size_t> input_width = {};
  /// The number of values in a row that `transform` gives and `inverse_transform` takes, where it is known.
  std::optional<std::size_t> transformed_width = {};
  /// A classifier's labels.
  std::optional<Tensor> classes = {};
  /// If this is not empty, the model opens and converts, but every method fails with this reason.
  std::string cannot_run = {};
  /// The type of each input. A kind that takes only numbers leaves it empty.
  std::vector<ColumnType> column_types = {};
  /// What the model knows of the text in its inputs, by their position.
  std::map<std::size_t, std::shared_ptr<const KnownText>> known_texts = {};
  /// Whether `run` takes a tensor in the caller's own shape, such as [rows, steps, features], and checks it.
  bool checks_own_shape = false;

  /// What `predict`, `predict_proba` and `decision_function` give. A classifier's `predict` has the dtype of
  /// its `classes` whatever is set here. Read these through `output_of`.
  Output prediction = {};
  Output probabilities = {};
  Output decision = {};
  /// f64, or text.
  DType transformed_dtype = DType::f64;

  /// Whether each output of `transform` is made from the input in the same position alone, as a scaler's is.
  bool column_wise = false;
  /// Whether a row's answer depends on the rows before it, as a reservoir's does. Such a model gets all its
  /// rows at once, and cannot be a step of a pipeline.
  bool stateful = false;
  /// Whether `score` is a sum over the rows that needs no targets. `run` then gives it, as one element.
  /// Otherwise Model works out accuracy or R² from `predict`.
  bool sums_score = false;
  /// For a model made of steps, the most values that a row has between two of them. Rows are then passed a
  /// block at a time, so that what lies between the steps stays in the cache.
  std::optional<std::size_t> widest_row = {};

  [[nodiscard]] bool has(Method method) const;
  /// `method` is any of `methods` but `score`.
  [[nodiscard]] Output output_of(Method method) const;
};

/// A validated model, ready to run. It is shared between threads and may point into the model's Record.
/// Whatever is costly to build, such as packed weights or a search tree, belongs in a Lazy member.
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

  /// By default this calls `run`. A kind overrides it only if it takes text, or if
  /// its answers depend on the dtypes that the rows came in.
  [[nodiscard]] virtual Tensor run_block(Method method, const TensorView& rows, BlockContext& context) const;

  /// The library calls this, with dense or sparse rows. By default it calls `run_block`, and makes sparse
  /// rows dense for it a few at a time. A kind that can do better derives from BlockPredictor (block.h).
  [[nodiscard]] virtual Block run_any(Method method, const Block& rows, BlockContext& context) const;

  /// Headings for the output of `transform`, given those of the input, which may be none. If it returns none,
  /// the outputs are numbered.
  [[nodiscard]] virtual std::vector<std::string> transformed_names(
      const std::vector<std::string>& inputs) const;
};

struct Kind {
  std::string_view name;
  /// Validates the fields; see Fields for the errors. Model itself checks `inputs`, `targets`, `training`,
  /// `origin` and `probes`, which every kind may have. This is null for a kind whose fields are the user's
  /// own.
  std::unique_ptr<Predictor> (*open)(Fields& fields);
};

/// `Kind::open` for a Predictor whose constructor validates.
template <class T>
std::unique_ptr<Predictor> open_as(Fields& fields) {
  return std::make_unique<T>(fields);
}

/// The Predictor of a model that holds data but cannot be run.
[[nodiscard]] std::unique_ptr<Predictor> not_runnable(std::string reason);

/// Gives the library's own code the parts of a Model that are not public.
struct ModelAccess {
  static const Predictor& predictor(const Model& model);
  static const Signature& signature(const Model& model);
  /// The method of this name. Throws InvalidInput unless the model has it and it gives an answer for each
  /// row.
  static Method row_method(const Model& model, std::string_view name);
};

}  // namespace modelkeep
