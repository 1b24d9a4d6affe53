#pragma once

// How a model describes itself to people. A Sketch holds words, parts and figures that are the same for
// every kind, so the code that prints or draws it knows no kind. Each file of this folder sketches a few
// families from their fields, which have been validated already.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "models/sketch/features.h"

namespace modelkeep::sketch {

/// A chart with a bar for each of the largest values.
struct Bars {
  struct Bar {
    std::string label;
    double value = 0;
  };

  std::string title;
  std::vector<Bar> bars = {};
  /// How many more values there are, none of them larger.
  std::size_t others = 0;
};

/// Boxes joined by arrows. Every arrow comes from an earlier box.
struct Diagram {
  /// A sketch stops adding boxes at about this many, and ends with one that says so.
  static constexpr std::size_t max_boxes = 120;

  enum class Role : std::uint8_t { input, step, answer, omission };
  struct Box {
    Role role = Role::step;
    std::string title = {};
    std::string detail = {};
    std::vector<std::size_t> from = {};
    /// Stands on the arrows that lead here.
    std::string label = {};
  };

  std::vector<Box> boxes = {};

  /// Returns the position of the new box.
  std::size_t add(Box box);
};

/// What is worth drawing of one step.
struct Figures {
  std::string bars_title = {};
  std::vector<Bars> bars = {};
  std::string diagram_title = {};
  Diagram diagram = {};
};

/// What a step knows of the values in one of the model's inputs.
struct InputValues {
  std::size_t input = 0;
  /// One of these is set: the categories that it encodes, or the value that it takes for a gap.
  const Tensor* categories = nullptr;
  const Value* gap_marker = nullptr;
};

/// A model, or a step of one. It points into the model, which must outlive it.
struct Sketch {
  /// Such as "boosted tree classifier" and "100 trees".
  std::string title = {};
  std::string detail = {};
  /// What it answers with, if its classes or the number of its outputs do not say.
  std::string answer = {};
  /// The source library's name for its type, if the model has kept that.
  std::string estimator = {};

  /// The parts run one after another, or else side by side.
  std::vector<Sketch> parts = {};
  bool is_side_by_side = false;
  /// Whether the answer is that of the last part, for which the others prepare the rows.
  bool ends_in_answer = false;
  /// Whether it only passes on some of its columns.
  bool only_selects = false;

  Features inputs = Features();
  /// Whether it takes a choice of the columns that are there, as a part of a column transformer does.
  bool chooses_inputs = false;
  Features outputs = Features();
  std::vector<InputValues> input_values = {};

  /// About how many values it reads or prepares to answer one row, with its parts.
  double row_cost = 0;
  /// Whether it computes with a missing value as with any number, so that an answer proves nothing.
  bool overlooks_gaps = false;
  /// May be null. It is called only for a page, since it may go through all the parameters.
  std::function<Figures()> figures = {};

  /// The step that gives the answer, which may be this one.
  [[nodiscard]] const Sketch& last_step() const;
  /// Visits this and then all its parts, however deep.
  void for_each_step(FunctionRef<void(const Sketch&)> visit) const;
};

[[nodiscard]] Sketch sketch_of(const Model& model);

}  // namespace modelkeep::sketch
