// The support vector kinds. machines.h computes their scores, and one_against_one.h turns the scores of pairs
// of classes into labels and probabilities.

#include <array>
#include <optional>
#include <vector>

#include "kernels/activations.h"
#include "models/classical/class_rules.h"
#include "models/kinds.h"
#include "models/svm/machines.h"
#include "models/svm/one_against_one.h"
#include "models/svm/score_screen.h"

namespace modelkeep {
namespace {

class SvmRegressor : public BlockPredictor {
 public:
  static constexpr std::array learned{"support_vectors", "dual_coefficients", "intercepts"};
  static void check_settings(Fields& fields) { KernelFunction::check_settings(fields); }

  explicit SvmRegressor(Fields& fields) : machines_(fields, 2, false) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict, Method::score}, .input_width = machines_.features()};
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    return map_rows(rows, machines_.plan(rows), std::nullopt, machines_);
  }

 private:
  Machines machines_;
};

class SvmClassifier : public BlockPredictor {
 public:
  static constexpr std::array learned{"support_vectors", "dual_coefficients", "intercepts",   "classes",
                                      "support_counts",  "platt_slopes",      "platt_offsets"};
  static void check_settings(Fields& fields) {
    KernelFunction::check_settings(fields);
    read_settings(fields);
  }

  explicit SvmClassifier(Fields& fields)
      : settings_(read_settings(fields)),
        labels_(read_labels(fields)),
        machines_(fields, classes(), classes() > 2 || fields.has("support_counts")) {
    if (fields.has("platt_slopes") || fields.has("platt_offsets")) {
      slopes_ = finite_vector(fields, "platt_slopes", machines_.count());
      offsets_ = finite_vector(fields, "platt_offsets", machines_.count());
    }
  }

  [[nodiscard]] Signature signature() const override {
    std::vector methods{Method::predict, Method::decision_function, Method::score};
    if (!slopes_.empty()) methods.insert(methods.begin() + 1, Method::predict_proba);
    const std::size_t scores = classes() == 2 || settings_.by_pair ? machines_.count() : classes();
    return {.methods = methods,
            .input_width = machines_.features(),
            .classes = labels_.tensor(),
            .probabilities = {.width = classes()},
            .decision = {.width = scores}};
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    const BlockPlan plan = machines_.plan(rows);
    if (method == Method::predict) return labels_of(rows, plan);
    if (method == Method::decision_function && classes() == 2)
      return map_rows(rows, plan, std::nullopt, machines_);
    if (method == Method::decision_function && settings_.by_pair)
      return map_rows(rows, plan, machines_.count(), machines_);
    return map_rows(rows, plan, classes(), [&](const RowBlock& block, double* out) {
      const Scratch<double> scores = pair_scores(block);
      if (method == Method::predict_proba) to_win_probabilities(scores.data(), block.count);
      const auto combine = method == Method::predict_proba ? couple_pairs : rank_classes;
      for (std::size_t i = 0; i < block.count; ++i)
        combine(&scores[i * machines_.count()], {out + i * classes(), classes()});
    });
  }

 private:
  struct Settings {
    Boundary boundary;
    bool by_pair;  ///< Whether `decision_function` gives a score for each pair, and not for each class.
    bool break_ties;
  };

  static Settings read_settings(Fields& fields) {
    return {.boundary = Boundary(fields),
            .by_pair = fields.choice("decision_shape", {"ovr", "ovo"}, 0) == 1,
            .break_ties = fields.flag("break_ties", false)};
  }

  static ClassLabels read_labels(Fields& fields) {
    ClassLabels labels(fields, "classes", false);
    if (labels.size() < 2) fields.refuse("classes", "at least two labels");
    return labels;
  }

  [[nodiscard]] std::size_t classes() const { return labels_.size(); }

  [[nodiscard]] Scratch<double> pair_scores(const RowBlock& block) const {
    Scratch<double> scores(block.count * machines_.count());
    machines_(block, scores.data());
    return scores;
  }

  [[nodiscard]] Tensor labels_of(const Block& rows, const BlockPlan& plan) const {
    const auto exactly = [this](const RowBlock& block, std::size_t* out) { choose(block, out); };
    if (!screen_.suits()) return labels_.predict(rows, plan, exactly);
    const auto where_sure = [this](const RowBlock& block, std::size_t* out) {
      choose_where_sure(block, out);
    };
    Screening screening;
    return labels_.predict(rows, Screening::plan(plan), [&](const RowBlock& block, std::size_t* out) {
      screening.choose(block, out, where_sure, exactly);
    });
  }

  /// Chooses a row's class only if all the scores that it may have lead to that class.
  void choose_where_sure(const RowBlock& block, std::size_t* out) const {
    const std::vector<ScoreRange> ranges = screen_.score_ranges(block);
    for (std::size_t i = 0; i < block.count; ++i) {
      std::optional<std::size_t> chosen;
      if (classes() > 2) {
        chosen = sure_winner(&ranges[i * machines_.count()], classes(), settings_.break_ties);
      } else if (const bool second = settings_.boundary.is_positive(ranges[i].low);
                 second == settings_.boundary.is_positive(ranges[i].high)) {
        chosen = std::size_t{second};
      }
      out[i] = chosen.value_or(Screening::undecided);
    }
  }

  void choose(const RowBlock& block, std::size_t* out) const {
    const Scratch<double> scores = pair_scores(block);
    if (classes() == 2) {
      for (std::size_t i = 0; i < block.count; ++i)
        out[i] = std::size_t{settings_.boundary.is_positive(scores[i])};
      return;
    }
    std::vector<double> votes(classes());
    for (std::size_t i = 0; i < block.count; ++i) {
      (settings_.break_ties ? rank_classes : count_votes)(&scores[i * machines_.count()], votes);
      out[i] = first_maximum(votes.data(), votes.size());
    }
  }

  /// Replaces each pair's score by the probability that its first class wins, by Platt's fitted sigmoid.
  void to_win_probabilities(double* scores, std::size_t rows) const {
    // With two classes a positive score favours the second class. With more, it favours a pair's first.
    const double sign = classes() == 2 ? -1 : 1;
    for (std::size_t i = 0; i < rows * slopes_.size(); ++i) {
      const std::size_t pair = i % slopes_.size();
      scores[i] = -(sign * scores[i] * slopes_[pair] + offsets_[pair]);
    }
    kernels::activate({kernels::Function::sigmoid}, scores, rows * slopes_.size());
  }

  Settings settings_;
  ClassLabels labels_;
  Machines machines_;
  ScoreScreen screen_{machines_};
  std::span<const double> slopes_;
  std::span<const double> offsets_;
};

}  // namespace

std::vector<Kind> svm_kinds() {
  return {{"svm_classifier", open_learned<SvmClassifier>}, {"svm_regressor", open_learned<SvmRegressor>}};
}

}  // namespace modelkeep
