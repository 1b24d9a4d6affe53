#pragma once

// What a user needs to know of a model in order to call it. A Summary gathers the facts, and wording.h turns
// them into lines for a terminal or a page.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "api/summary/trials.h"

namespace modelkeep::summary {

/// One input. Whatever is empty or null is not known.
struct InputFacts {
  std::string_view name = {};
  /// "number", "text", "document", "date", "duration" or "unused".
  std::string_view type = "number";
  std::optional<bool> may_be_missing = {};
  const Tensor* categories = nullptr;
  std::optional<bool> takes_others = {};
  /// The value that the model takes for a missing one.
  const Value* gap_marker = nullptr;
};

/// What the model's first method gives for each row.
struct OutputFacts {
  std::string_view method;
  DType dtype = DType::f64;
  std::optional<std::size_t> width = {};
  const Tensor* names = nullptr;
  /// Such as "the number of the nearest cluster". It may be empty.
  std::string meaning = {};
};

/// The library that made a model. `name` is empty if nothing says.
struct Maker {
  std::string name = {};
  /// Set if all that shows it is the format of the file that the model came from.
  bool is_format = false;
  std::string estimator = {};
};

class Summary {
 public:
  /// Runs a few made-up rows. The model must outlive the summary, and may be an outline.
  explicit Summary(const Model& model);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const sketch::Sketch& sketch() const { return sketch_; }
  /// What the model is, in one line.
  [[nodiscard]] std::string description() const;
  [[nodiscard]] InputFacts input(std::size_t position) const;
  /// The inputs from this position on have no names, and are all alike.
  [[nodiscard]] std::size_t distinct_inputs() const;
  /// Empty for a model that cannot run.
  [[nodiscard]] std::optional<OutputFacts> outputs() const;
  [[nodiscard]] Maker maker() const;

  /// All of it, for JSON.
  [[nodiscard]] Record record() const;

 private:
  const Model& model_;
  sketch::Sketch sketch_;
  std::map<std::size_t, Tensor> categories_;
  std::map<std::size_t, const Value*> gap_markers_;
  TrialResults trials_;
};

/// The labels of a tensor as single values.
[[nodiscard]] List labels_as_list(const Tensor& labels);

template <class T>
[[nodiscard]] Value or_null(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}

}  // namespace modelkeep::summary
