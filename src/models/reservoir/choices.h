#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "modelkeep/record.h"

// The texts that each setting may hold. A text's position is its code in an rclib file, so lists only grow.
namespace modelkeep::reservoir {

template <std::size_t Count>
using Choices = std::array<std::string_view, Count>;

inline constexpr Choices<2> connections = {"serial", "parallel"};
inline constexpr Choices<2> radius_methods = {"power_iteration", "dense"};
inline constexpr Choices<5> ridge_solvers = {"auto", "cholesky", "dual_cholesky", "conjugate_gradient",
                                             "conjugate_gradient_implicit"};
inline constexpr Choices<2> rls_solvers = {"rank1_update", "rank_k_update"};
inline constexpr Choices<2> forgetting_methods = {"exponential", "directional"};
inline constexpr Choices<2> noise_distributions = {"uniform", "gaussian"};
inline constexpr Choices<3> post_signals = {"noise", "high_pass", "potential"};
inline constexpr Choices<2> update_times = {"online", "trial"};
inline constexpr Choices<2> modulators = {"difference", "heaviside"};
inline constexpr Choices<3> baseline_kinds = {"ema", "window", "none"};
inline constexpr Choices<6> activations = {"tanh", "sigmoid", "relu", "identity", "softplus", "softmax"};

inline constexpr std::size_t max_reservoirs = 10'000;

/// A field of a validated record; null if it is absent or holds null.
[[nodiscard]] inline const Value* given(const Record& record, std::string_view name) {
  const Value* value = record.find(name);
  return value == nullptr || value->is_null() ? nullptr : value;
}

/// The position of a validated setting among its choices. An absent one is the first.
[[nodiscard]] inline std::size_t chosen(const Record& record, std::string_view name,
                                        std::span<const std::string_view> choices) {
  const Value* value = given(record, name);
  return value == nullptr
             ? 0
             : static_cast<std::size_t>(std::ranges::find(choices, value->text()) - choices.begin());
}

}  // namespace modelkeep::reservoir
