#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "modelkeep/record.h"
#include "modelkeep/reward_rule.h"
#include "models/reservoir/matrix.h"

// The state of reward-modulated learning for one matrix of weights, which is a reservoir's or a readout's.
// RewardRule explains the method. "Pre" is the side that a weight reads from, and "post" the unit it feeds.
// These classes do not hold the weights: reward_learning.h connects them to a network.
namespace modelkeep::reservoir {

/// The SplitMix64 generator. Its whole state is one integer, so a file can hold it and a run can resume.
struct SplitMix64 {
  std::uint64_t state = 0;

  std::uint64_t next();
  /// Uniform in [0, 1).
  double uniform();
};

/// What exploring changes: the noise generator and the eligibility of each weight.
class Exploration {
 public:
  /// Starts a new noise sequence. Parts that share a rule get different noise from different `salt`s.
  Exploration(const RewardRule& rule, std::uint64_t salt);
  /// Continues from a validated `learning` record.
  Exploration(const RewardRule& rule, const Record& learning);

  [[nodiscard]] const RewardRule& rule() const { return rule_; }

  /// A new readout's size is not known until the first input. This sets it, with no eligibility yet.
  void start(std::size_t pre_count, std::size_t post_count);
  [[nodiscard]] bool started() const { return eligibility_.rows() > 0; }

  /// The noise for one row, with a value for each post unit. It is valid until the next draw.
  std::span<const double> draw_noise();
  /// Adds one row to the eligibility. `potential` includes the noise that was drawn last. Throws InvalidInput
  /// if a result is not finite, after which this object must be discarded.
  void record(std::span<const double> pre, std::span<const double> potential);

  /// Whether a row has been recorded since the last update.
  [[nodiscard]] bool has_eligibility() const { return has_eligibility_; }
  /// The change of each weight for this modulator, as a matrix of [post, pre]. Throws InvalidInput if a
  /// change is not finite.
  [[nodiscard]] Matrix weight_changes(double modulator) const;
  /// Counts an update, and marks the eligibility as used.
  void finish_update() noexcept;

  void clear_eligibility() noexcept;
  /// Makes the next row start a new running average of the potential, as a reset requires.
  void forget_average() noexcept { has_average_ = false; }

  /// The `learning` record, but for its `baselines`.
  [[nodiscard]] Record fields() const;

 private:
  [[nodiscard]] std::vector<double> post_signal(std::span<const double> potential);

  RewardRule rule_;
  SplitMix64 generator_;
  std::uint64_t update_count_ = 0;
  Matrix eligibility_;  ///< [pre, post].
  Matrix covariance_;   ///< [pre, pre] with decorrelation, and otherwise empty.
  // No entry of the matrix is larger than its bound, so checking the bound rules out an overflow.
  double eligibility_bound_ = 0;
  double covariance_bound_ = 0;
  std::vector<double> average_;
  std::vector<double> noise_;
  bool has_average_ = false;
  bool has_eligibility_ = false;
};

/// The rewards that are expected, for each of the caller's keys.
class Baselines {
 public:
  Baselines() = default;
  /// From a validated `baselines` record.
  explicit Baselines(const Record& stored);

  /// The baseline with which `reward` is compared. The first reward of a key is its own baseline.
  [[nodiscard]] double expected(const RewardRule& rule, std::int32_t key, double reward) const;
  void add(const RewardRule& rule, std::int32_t key, double reward);

  [[nodiscard]] Record fields() const;

 private:
  /// For `ema`, the one running average. For `window`, the latest rewards, oldest first.
  std::map<std::int32_t, std::deque<double>> history_;
};

struct RewardLearner {
  /// A learner that has seen no row and no reward.
  RewardLearner(const RewardRule& rule, std::uint64_t salt) : exploration(rule, salt) {}
  /// Continues from the validated fields of a reward-modulated reservoir or readout.
  explicit RewardLearner(const Record& part);

  /// The whole `learning` record.
  [[nodiscard]] Record fields() const { return exploration.fields().set("baselines", baselines.fields()); }

  Exploration exploration;
  Baselines baselines;
};

}  // namespace modelkeep::reservoir
