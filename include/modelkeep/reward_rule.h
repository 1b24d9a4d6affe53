#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "modelkeep/export.h"

namespace modelkeep {

/// The settings of reward-modulated Hebbian learning, by which an Esn learns from rewards instead of targets.
///
/// While the network acts, noise is added to the potential of each unit that learns. The product of a
/// weight's input and its unit's "post" signal, which reflects that noise, is added to the weight's
/// eligibility. A reward then changes each weight by learning_rate × modulator × eligibility, where the
/// modulator says how much better the reward was than expected. So noise that helped is made permanent.
///
/// Start from one of the four presets, and change what the task needs.
struct MODELKEEP_API RewardRule {
  enum class Noise : std::uint8_t {
    uniform,   ///< Between -noise_amplitude and noise_amplitude.
    gaussian,  ///< With the standard deviation noise_amplitude.
  };
  enum class Post : std::uint8_t {
    noise,      ///< The noise itself.
    high_pass,  ///< The potential, less its running average.
    potential,  ///< The potential itself.
  };
  enum class Update : std::uint8_t {
    online,  ///< Each row first multiplies the eligibility by `trace_decay`. For a reward after every row.
    trial,   ///< Rows add up until a reward uses the eligibility and clears it.
  };
  enum class Modulator : std::uint8_t {
    difference,  ///< The reward less the baseline.
    heaviside,   ///< 1 if the reward is above the baseline, and otherwise 0.
  };
  /// The reward that is expected.
  enum class Baseline : std::uint8_t {
    ema,     ///< A running average of earlier rewards, in which the past has the share `baseline_decay`.
    window,  ///< The mean of the last `baseline_window` rewards.
    none,    ///< Zero.
  };

  double learning_rate = 0.01;
  Noise noise_distribution = Noise::uniform;
  double noise_amplitude = 0.1;
  /// The chance that a unit gets any noise in a row.
  double noise_probability = 1;
  std::uint32_t noise_seed = 0;
  Post post = Post::high_pass;
  /// The share of the past in the running average of `high_pass`.
  double post_decay = 0;
  /// Both factors of the eligibility are raised to this power, keeping their signs.
  double eligibility_power = 1;
  Update update = Update::online;
  double trace_decay = 0;
  Modulator modulator = Modulator::difference;
  Baseline baseline = Baseline::ema;
  double baseline_decay = 0.8;
  std::size_t baseline_window = 50;
  /// If set, the rate after n updates is learning_rate / (1 + n / learning_rate_decay_steps).
  std::optional<double> learning_rate_decay_steps = {};
  /// If set, no update changes a weight by more than this.
  std::optional<double> max_update = {};
  /// If set, the eligibility is multiplied by the inverse of C + decorrelation × I, where C sums the inputs'
  /// products over the trial. That helps with correlated inputs. It needs `trial` updates and a power of 1.
  std::optional<double> decorrelation = {};

  /// After Legenstein and others (2010): learns from a reward at every row.
  [[nodiscard]] static RewardRule legenstein2010(double learning_rate);
  /// After Hoerzer and others (2014): the same, but uses only whether the reward beat its recent average.
  [[nodiscard]] static RewardRule hoerzer2014(double learning_rate);
  /// After Miconi (2017): trains a reservoir's own weights from one reward at the end of each trial.
  [[nodiscard]] static RewardRule miconi2017(double learning_rate);
  /// After Burms and others (2015): learns by trials, and decorrelates the inputs.
  [[nodiscard]] static RewardRule burms2015(double learning_rate);
};

}  // namespace modelkeep
