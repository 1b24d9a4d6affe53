#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/lazy.h"
#include "models/tree/tree_engine.h"

namespace modelkeep {

inline constexpr std::size_t max_symmetric_depth = 16;

/// The stored form of symmetric trees, in which all the nodes of a level make the same test. It points into
/// the model's Record. A tree's level d gives bit d of a row's leaf number: the bit is set if the row's
/// value, rounded to f32, is above the threshold, or is NaN where `missing_left` is false.
struct SymmetricTrees {
  /// Only the trees that are in use.
  std::span<const std::int32_t> depths;
  /// These three have an item for each level of each tree.
  std::span<const std::int32_t> features;
  std::span<const float> thresholds;
  std::span<const bool> missing_left;
  /// Row-major [leaves, outputs], with 2^depth leaves for each tree.
  std::span<const double> leaf_values;
  std::size_t outputs = 1;
};

[[nodiscard]] std::unique_ptr<TreeEngine> make_symmetric_engine(const SymmetricTrees& trees);

class SymmetricEnsemble final : public Ensemble {
 public:
  /// Whether a model's trees are stored in this form.
  static bool is_stored_in(Fields& fields) { return fields.has("depths"); }

  explicit SymmetricEnsemble(Fields& fields);
  SymmetricEnsemble(const EnsembleShape& shape, const SymmetricTrees& trees) : shape_(shape), trees_(trees) {}

  [[nodiscard]] EnsembleShape shape() const override { return shape_; }
  [[nodiscard]] const TreeEngine& engine(std::size_t /*rows*/) const override {
    return *engine_.get([this] { return make_symmetric_engine(trees_); });
  }
  [[nodiscard]] const NarrowedEnsemble& narrowed() const override;

 private:
  void read_levels(Fields& fields, std::size_t count);

  EnsembleShape shape_;
  SymmetricTrees trees_;
  Lazy<std::unique_ptr<TreeEngine>> engine_;
  Lazy<NarrowedEnsemble> narrowed_;
};

}  // namespace modelkeep
