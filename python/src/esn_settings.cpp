#include "esn_settings.h"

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
  explicit Settings(nb::handle object) : object_(object) {}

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

 private:
  template <class T>
  T get(const char* name, const std::string& expected) const {
    T value{};
    if (!nb::try_cast(object_.attr(name), value)) refuse(name, expected, object_.attr(name));
    return value;
  }

  nb::handle object_;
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

}  // namespace

Esn::Reservoir to_reservoir(nb::handle object) {
  const Settings settings(object);
  if (settings.is("RandomSparse")) return random_sparse(settings);
  if (!settings.is("Nvar")) refuse("reservoirs", "Esn.RandomSparse or Esn.Nvar", object);
  return Esn::Nvar{.num_lags = settings.count("num_lags"),
                   .polynomial_order = settings.count("polynomial_order")};
}

Esn::Readout to_readout(nb::handle object) {
  const Settings settings(object);
  if (settings.is("Ridge")) return ridge(settings);
  if (settings.is("Rls")) return rls(settings);
  if (!settings.is("Lms")) refuse("readout", "Esn.Ridge, Esn.Rls or Esn.Lms", object);
  return Esn::Lms{.learning_rate = settings.number("learning_rate"),
                  .include_bias = settings.flag("include_bias")};
}

Esn::Connection to_connection(nb::handle name) {
  using enum Esn::Connection;
  return choose<Esn::Connection>("connection", name, {{"serial", serial}, {"parallel", parallel}});
}

}  // namespace modelkeep::python
