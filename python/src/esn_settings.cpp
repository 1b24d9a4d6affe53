#include "esn_settings.h"

#include <nanobind/stl/vector.h>

#include <initializer_list>
#include <limits>
#include <string>
#include <utility>

#include "modelkeep/error.h"
#include "text.h"

namespace modelkeep::python {
namespace {

template <class Enum>
using Choices = std::initializer_list<std::pair<const char*, Enum>>;

[[noreturn]] void refuse(const char* name, const std::string& expected, nb::handle found) {
  throw InvalidInput("expected " + expected + ", found " + from_str(nb::repr(found)), {.field = name});
}

template <class Enum>
Enum choose(const char* name, nb::handle value, Choices<Enum> choices) {
  std::string expected;
  for (const auto& [text, choice] : choices) {
    if (nb::str(text).equal(value)) return choice;
    expected += (expected.empty() ? "one of " : ", ") + std::string(text);
  }
  refuse(name, expected, value);
}

class Settings {
 public:
  explicit Settings(nb::handle object) : object_(nb::borrow(object)) {}

  [[nodiscard]] bool is(const char* class_name) const {
    return nb::isinstance(object_, nb::module_::import_("modelkeep._esn_settings").attr(class_name));
  }
  [[nodiscard]] double number(const char* name) const { return get<double>(name, "a number"); }
  [[nodiscard]] bool flag(const char* name) const { return get<bool>(name, "True or False"); }
  template <class T = std::size_t>
  [[nodiscard]] T count(const char* name) const {
    return get<T>(name, "a whole number from 0 to " + std::to_string(std::numeric_limits<T>::max()));
  }
  template <class Enum>
  [[nodiscard]] Enum choice(const char* name, Choices<Enum> choices) const {
    return choose(name, object_.attr(name), choices);
  }
  [[nodiscard]] bool is_set(const char* name) const { return !object_.attr(name).is_none(); }
  [[nodiscard]] std::optional<double> optional_number(const char* name) const {
    return is_set(name) ? std::optional(number(name)) : std::nullopt;
  }
  [[nodiscard]] std::optional<std::vector<std::int32_t>> optional_neurons(const char* name) const {
    if (!is_set(name)) return std::nullopt;
    return get<std::vector<std::int32_t>>(name, "a list of the neurons' numbers");
  }
  [[nodiscard]] std::vector<std::string> texts(const char* name) const {
    std::vector<std::string> all;
    for (const nb::handle text : object_.attr(name)) all.push_back(from_str(text));
    return all;
  }
  /// A setting that is itself an object of the class `class_name`.
  [[nodiscard]] Settings part(const char* name, const char* class_name) const {
    Settings inner(object_.attr(name));
    if (!inner.is(class_name)) refuse(name, std::string("a ") + class_name, inner.object_);
    return inner;
  }

 private:
  template <class T>
  T get(const char* name, const std::string& expected) const {
    T value{};
    if (!nb::try_cast(object_.attr(name), value)) refuse(name, expected, object_.attr(name));
    return value;
  }

  nb::object object_;
};

Esn::RandomSparse random_sparse(const Settings& settings) {
  using enum Esn::RadiusMethod;
  return {.n_neurons = settings.count("n_neurons"),
          .spectral_radius = settings.number("spectral_radius"),
          .sparsity = settings.number("sparsity"),
          .leak_rate = settings.number("leak_rate"),
          .input_scaling = settings.number("input_scaling"),
          .include_bias = settings.flag("include_bias"),
          .seed = settings.count<std::uint32_t>("seed"),
          .spectral_radius_method = settings.choice<Esn::RadiusMethod>(
              "spectral_radius_method", {{"power_iteration", power_iteration}, {"dense", dense}}),
          .bias_scaling = settings.number("bias_scaling")};
}

Esn::Ridge ridge(const Settings& settings) {
  using enum Esn::RidgeSolver;
  return {.alpha = settings.number("alpha"),
          .include_bias = settings.flag("include_bias"),
          .solver = settings.choice<Esn::RidgeSolver>(
              "solver", {{"auto", automatic},
                         {"cholesky", cholesky},
                         {"dual_cholesky", dual_cholesky},
                         {"conjugate_gradient", conjugate_gradient},
                         {"conjugate_gradient_implicit", conjugate_gradient_implicit}}),
          .tolerance = settings.number("tolerance")};
}

Esn::Rls rls(const Settings& settings) {
  using enum Esn::RlsSolver;
  using enum Esn::Forgetting;
  return {.lambda = settings.number("lambda_"),
          .delta = settings.number("delta"),
          .include_bias = settings.flag("include_bias"),
          .solver = settings.choice<Esn::RlsSolver>(
              "solver", {{"rank1_update", rank1_update}, {"rank_k_update", rank_k_update}}),
          .forgetting_method = settings.choice<Esn::Forgetting>(
              "forgetting_method", {{"exponential", exponential}, {"directional", directional}})};
}

RewardRule reward_rule(const Settings& learner) {
  using Noise = RewardRule::Noise;
  using Post = RewardRule::Post;
  using Update = RewardRule::Update;
  using Modulator = RewardRule::Modulator;
  using Baseline = RewardRule::Baseline;
  const Settings rule = learner.part("rule", "RewardRule");
  return {
      .learning_rate = rule.number("learning_rate"),
      .noise_distribution = rule.choice<Noise>("noise_distribution",
                                               {{"uniform", Noise::uniform}, {"gaussian", Noise::gaussian}}),
      .noise_amplitude = rule.number("noise_amplitude"),
      .noise_probability = rule.number("noise_probability"),
      .noise_seed = rule.count<std::uint32_t>("noise_seed"),
      .post = rule.choice<Post>(
          "post", {{"noise", Post::noise}, {"high_pass", Post::high_pass}, {"potential", Post::potential}}),
      .post_decay = rule.number("post_decay"),
      .eligibility_power = rule.number("eligibility_power"),
      .update = rule.choice<Update>("update", {{"online", Update::online}, {"trial", Update::trial}}),
      .trace_decay = rule.number("trace_decay"),
      .modulator = rule.choice<Modulator>(
          "modulator", {{"difference", Modulator::difference}, {"heaviside", Modulator::heaviside}}),
      .baseline = rule.choice<Baseline>(
          "baseline", {{"ema", Baseline::ema}, {"window", Baseline::window}, {"none", Baseline::none}}),
      .baseline_decay = rule.number("baseline_decay"),
      .baseline_window = rule.count("baseline_window"),
      .learning_rate_decay_steps = rule.optional_number("learning_rate_decay_steps"),
      .max_update = rule.optional_number("max_update"),
      .decorrelation = rule.optional_number("decorrelation")};
}

}  // namespace

Esn::Reservoir to_reservoir(nb::handle object) {
  const Settings settings(object);
  if (settings.is("RandomSparse")) return random_sparse(settings);
  if (settings.is("RewardReservoir")) {
    return Esn::RewardReservoir{.initial = random_sparse(settings.part("initial", "RandomSparse")),
                                .rule = reward_rule(settings),
                                .plastic_presynaptic = settings.optional_neurons("plastic_presynaptic"),
                                .plastic_postsynaptic = settings.optional_neurons("plastic_postsynaptic")};
  }
  if (!settings.is("Nvar")) refuse("reservoirs", "Esn.RandomSparse, Esn.Nvar or Esn.RewardReservoir", object);
  return Esn::Nvar{.num_lags = settings.count("num_lags"),
                   .polynomial_order = settings.count("polynomial_order")};
}

Esn::Readout to_readout(nb::handle object) {
  const Settings settings(object);
  if (settings.is("Ridge")) return ridge(settings);
  if (settings.is("Rls")) return rls(settings);
  if (settings.is("NoReadout")) return Esn::NoReadout{};
  if (settings.is("RewardReadout")) {
    return Esn::RewardReadout{.n_outputs = settings.count("n_outputs"),
                              .rule = reward_rule(settings),
                              .include_bias = settings.flag("include_bias")};
  }
  if (!settings.is("Lms"))
    refuse("readout", "Esn.Ridge, Esn.Rls, Esn.Lms, Esn.RewardReadout or Esn.NoReadout", object);
  return Esn::Lms{.learning_rate = settings.number("learning_rate"),
                  .include_bias = settings.flag("include_bias")};
}

Esn::Connection to_connection(nb::handle name) {
  using enum Esn::Connection;
  return choose<Esn::Connection>("connection", name, {{"serial", serial}, {"parallel", parallel}});
}

EsnFitOptions to_fit_options(nb::handle object) {
  const Settings settings(object);
  return {.columns = settings.texts("columns"),
          .targets = settings.texts("targets"),
          .horizon = settings.count("horizon"),
          .holdout = settings.number("holdout"),
          .n_neurons = settings.count("n_neurons"),
          .spectral_radius = settings.number("spectral_radius"),
          .sparsity = settings.number("sparsity"),
          .seed = settings.count<std::uint32_t>("seed"),
          .washout = settings.is_set("washout") ? std::optional(settings.count("washout")) : std::nullopt,
          .input_scaling = settings.optional_number("input_scaling"),
          .leak_rate = settings.optional_number("leak_rate"),
          .alpha = settings.optional_number("alpha")};
}

}  // namespace modelkeep::python
