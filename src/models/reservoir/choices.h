#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "core/fields.h"
#include "core/optional_field.h"
#include "kernels/activations.h"
#include "modelkeep/esn.h"

// Settings that choose among a few options are stored as text. Each table here pairs the texts of one setting
// with the values that the code uses. Where a setting may be absent, the first entry is its default.
namespace modelkeep::reservoir {

template <class T>
struct Choice {
  std::string_view name;
  T value;
};

template <class T, std::size_t Count>
using Choices = std::array<Choice<T>, Count>;

inline constexpr Choices<Esn::Connection, 2> connections = {
    {{"serial", Esn::Connection::serial}, {"parallel", Esn::Connection::parallel}}};
inline constexpr Choices<Esn::RadiusMethod, 2> radius_methods = {
    {{"power_iteration", Esn::RadiusMethod::power_iteration}, {"dense", Esn::RadiusMethod::dense}}};
inline constexpr Choices<Esn::RidgeSolver, 5> ridge_solvers = {
    {{"auto", Esn::RidgeSolver::automatic},
     {"cholesky", Esn::RidgeSolver::cholesky},
     {"dual_cholesky", Esn::RidgeSolver::dual_cholesky},
     {"conjugate_gradient", Esn::RidgeSolver::conjugate_gradient},
     {"conjugate_gradient_implicit", Esn::RidgeSolver::conjugate_gradient_implicit}}};
inline constexpr Choices<Esn::RlsSolver, 2> rls_solvers = {
    {{"rank1_update", Esn::RlsSolver::rank1_update}, {"rank_k_update", Esn::RlsSolver::rank_k_update}}};
inline constexpr Choices<Esn::Forgetting, 2> forgetting_methods = {
    {{"exponential", Esn::Forgetting::exponential}, {"directional", Esn::Forgetting::directional}}};

inline constexpr Choices<RewardRule::Noise, 2> noise_distributions = {
    {{"uniform", RewardRule::Noise::uniform}, {"gaussian", RewardRule::Noise::gaussian}}};
inline constexpr Choices<RewardRule::Post, 3> post_signals = {{{"noise", RewardRule::Post::noise},
                                                               {"high_pass", RewardRule::Post::high_pass},
                                                               {"potential", RewardRule::Post::potential}}};
inline constexpr Choices<RewardRule::Update, 2> update_times = {
    {{"online", RewardRule::Update::online}, {"trial", RewardRule::Update::trial}}};
inline constexpr Choices<RewardRule::Modulator, 2> modulators = {
    {{"difference", RewardRule::Modulator::difference}, {"heaviside", RewardRule::Modulator::heaviside}}};
inline constexpr Choices<RewardRule::Baseline, 3> baseline_kinds = {{{"ema", RewardRule::Baseline::ema},
                                                                     {"window", RewardRule::Baseline::window},
                                                                     {"none", RewardRule::Baseline::none}}};

/// Softmax has no entry among the functions of a single value, since it acts on all the neurons together.
inline constexpr Choices<std::optional<kernels::Function>, 6> activations = {
    {{"tanh", kernels::Function::tanh},
     {"sigmoid", kernels::Function::sigmoid},
     {"relu", kernels::Function::relu},
     {"identity", kernels::Function::identity},
     {"softplus", kernels::Function::softplus},
     {"softmax", std::nullopt}}};

enum class Presence : bool { required, optional };

/// Validates a setting and returns its value.
template <class T, std::size_t Count>
T read_choice(Fields& fields, std::string_view name, const Choices<T, Count>& choices,
              Presence presence = Presence::required) {
  std::array<std::string_view, Count> names;
  std::ranges::transform(choices, names.begin(), &Choice<T>::name);
  const auto otherwise = presence == Presence::optional ? std::optional<std::size_t>(0) : std::nullopt;
  return choices.at(fields.choice(name, names, otherwise)).value;
}

/// The value of a setting in a record that has been validated already.
template <class T, std::size_t Count>
[[nodiscard]] T chosen(const Record& record, std::string_view name, const Choices<T, Count>& choices) {
  const Value* text = optional_field(record, name);
  if (text == nullptr) return choices.front().value;
  return std::ranges::find(choices, text->text(), &Choice<T>::name)->value;
}

/// The text to store for `value`. An invalid enumerator is stored as a number, which validation then refuses.
template <class Enum, std::size_t Count>
[[nodiscard]] Value name_of(Enum value, const Choices<Enum, Count>& choices) {
  const auto found = std::ranges::find(choices, value, &Choice<Enum>::value);
  return found != choices.end() ? Value(found->name) : Value(static_cast<std::size_t>(value));
}

}  // namespace modelkeep::reservoir
