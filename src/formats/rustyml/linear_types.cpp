// LinearRegression, LogisticRegression and LinearSVC.

#include <utility>

#include "formats/rustyml/shared_members.h"

namespace modelkeep::rustyml {
namespace {

WirePtr regularization() {
  const WirePtr strength = number(Range::at_least(0));
  return choice({{"L1", {{"", strength}}}, {"L2", {{"", strength}}}});
}

Member regularization_setting() { return setting("regularization_type", option(regularization())); }
Member fit_intercept_setting() { return setting("fit_intercept", flag(), true); }

std::vector<Member> descent_settings() {
  return {positive_setting("learning_rate", 0.01), max_iter_setting(1000), positive_setting("tol", 1e-5)};
}

Tensor zero_and_one() { return Tensor(std::vector{0.0, 1.0}); }

/// The one row of coefficients that RustyML's linear models have.
Tensor coefficient_row(Encoding& encoding) {
  const Tensor& coefficients = encoding.fields.tensor("coefficients");
  if (coefficients.size() != coefficients.shape().back())
    encoding.fields.refuse("coefficients", "a single row");
  return coefficients.reshaped({coefficients.size()});
}

std::optional<double> intercept_of(Encoding& encoding) {
  if (!encoding.fields.has("intercepts")) return std::nullopt;
  return encoding.fields.tensor("intercepts").values<double>()[0];
}

void decode_linear_regression(Decoding& decoding) {
  if (!decoding.fitted) return;
  const Value intercept = decoding.take("intercept");
  if (decoding.training.at("fit_intercept").boolean()) {
    decoding.fields.set("intercepts", single(intercept.number()));
  } else if (intercept != Value(0.0)) {
    decoding.origin.set("unused_intercept", intercept);
  }
}

/// 0.13 keeps the settings of gradient descent beside the solver, and later releases inside it.
void move_descent_settings(Encoding& encoding) {
  const Value* solver = encoding.training.find("solver");
  if (solver == nullptr || variant_name(*solver) != "GradientDescent") return;
  const bool nested = solver->type() == ValueType::record;
  const Record& source = nested ? variant_content(*solver).record() : encoding.training;
  Record settings;
  for (const Member& member : descent_settings()) {
    const Value* value = source.find(member.name);
    settings.set(std::string(member.name), value != nullptr ? *value : member.fallback);
  }
  if (encoding.release.is_before_0_14()) {
    for (const Field& field : settings) encoding.members.set(field.name, field.value);
    encoding.members.set("solver", "GradientDescent");
  } else {
    encoding.members.set("solver", make_variant("GradientDescent", std::move(settings)));
  }
}

void encode_linear_regression(Encoding& encoding) {
  move_descent_settings(encoding);
  if (encoding.migrating() && variant_name(encoding.members.at("solver")) == "Normal") {
    encoding.warnings.emplace_back(
        "learning_rate, max_iter and tol are dropped: the Normal solver never used them, and RustyML 0.14 no "
        "longer stores them");
  }
  if (!encoding.fitted) return;
  encoding.members.set("coefficients", coefficient_row(encoding));
  const std::optional<double> intercept = intercept_of(encoding);
  const Value* unused = encoding.origin.find("unused_intercept");
  encoding.members.set("intercept", intercept || unused == nullptr ? Value(intercept.value_or(0)) : *unused);
  encoding.members.set("fit_intercept", intercept.has_value());
}

SavedType linear_regression(Release release) {
  std::vector<Member> members = {learned("coefficients", doubles("p"), "coefficients"),
                                 learned("intercept", number(Range::finite())), fit_intercept_setting()};
  std::vector<Part> descent;
  for (const Member& member : descent_settings()) {
    if (release.is_before_0_14()) members.push_back(member);
    descent.push_back({member.name, member.wire});
  }
  members.push_back(n_iter_history());
  members.push_back(regularization_setting());
  members.push_back(setting("solver",
                            release.is_before_0_14() ? choice({{"GradientDescent"}, {"Normal"}})
                                                     : choice({{"Normal"}, {"GradientDescent", descent}}),
                            "Normal"));
  return {.name = "LinearRegression",
          .kinds = {"linear_regressor"},
          .fitted_field = "coefficients",
          .members = std::move(members),
          .decode = decode_linear_regression,
          .encode = encode_linear_regression,
          .changed_in_0_14 = true};
}

void decode_logistic_regression(Decoding& decoding) {
  if (decoding.fitted) {
    const Value stored = decoding.take("weights");
    const auto weights = stored.tensor().values<double>();
    const std::size_t first = decoding.training.at("fit_intercept").boolean() ? 1 : 0;
    if (weights.size() <= first)
      throw InvalidInput("expected a weight for at least one feature, found none", {.field = "weights"});
    decoding.fields.set("coefficients",
                        Tensor(TensorView(weights.data() + first, {1, weights.size() - first})));
    if (first == 1) decoding.fields.set("intercepts", single(weights[0]));
  }
  const Tensor classes =
      decoding.release.is_before_0_14() ? Tensor(std::vector<std::int32_t>{0, 1}) : zero_and_one();
  decode_two_classes(decoding, classes, "probability_at_least_half");
  decoding.fields.set("probability", "logistic");
}

void encode_logistic_regression(Encoding& encoding) {
  encode_two_classes(encoding, 0, "probability_at_least_half");
  const std::string_view probability = encoding.fields.text("probability");
  // The softmax of (-s, s) is the logistic function of 2 s.
  const bool doubled = probability == "softmax";
  if (!doubled && probability != "logistic" && probability != "sigmoids")
    encoding.fields.refuse("probability", "logistic");
  if (!encoding.fitted) return;
  std::vector<double> weights = coefficient_row(encoding).to_doubles();
  const std::optional<double> intercept = intercept_of(encoding);
  if (intercept) weights.insert(weights.begin(), *intercept);
  for (double& weight : weights) weight *= doubled ? 2 : 1;
  encoding.members.set("weights", Tensor(std::move(weights))).set("fit_intercept", intercept.has_value());
}

bool gives_probabilities(Fields& fields) { return fields.text("probability", "none") != "none"; }

SavedType logistic_regression() {
  std::vector<Member> members = {learned("weights", doubles("w")), fit_intercept_setting()};
  for (const Member& member : descent_settings()) members.push_back(member);
  members.push_back(n_iter_history());
  members.push_back(regularization_setting());
  return {.name = "LogisticRegression",
          .kinds = {"linear_classifier"},
          .fitted_field = "coefficients",
          .members = std::move(members),
          .decode = decode_logistic_regression,
          .encode = encode_logistic_regression,
          .suits = gives_probabilities};
}

void decode_linear_svc(Decoding& decoding) {
  if (decoding.fitted) {
    const Tensor weights = decoding.fields.at("coefficients").tensor();
    decoding.fields.set("coefficients", weights.reshaped({1, weights.size()}));
    decoding.fields.set("intercepts", single(decoding.take("bias").number()));
  }
  decode_two_classes(decoding, zero_and_one(), "score_above_zero");
}

void encode_linear_svc(Encoding& encoding) {
  encoding.expect_default("probability", "none");
  encode_two_classes(encoding, 0, "score_above_zero");
  if (!encoding.fitted) return;
  encoding.members.set("weights", coefficient_row(encoding)).set("bias", intercept_of(encoding).value_or(0));
}

SavedType linear_svc() {
  return {
      .name = "LinearSVC",
      .kinds = {"linear_classifier"},
      .fitted_field = "coefficients",
      .members = {learned("weights", doubles("p"), "coefficients"), learned("bias", number(Range::finite())),
                  max_iter_setting(1000), positive_setting("learning_rate", 0.001),
                  setting("learning_rate_decay", number(Range::at_least(0)), 0.0),
                  setting("penalty", regularization(), make_variant("L2", 1.0)), fit_intercept_setting(),
                  positive_setting("tol", 1e-4),
                  setting("loss", choice({{"Hinge"}, {"SquaredHinge"}}), "Hinge"), random_state_setting(),
                  n_iter_history()},
      .decode = decode_linear_svc,
      .encode = encode_linear_svc,
      .suits = [](Fields& fields) { return !gives_probabilities(fields); }};
}

}  // namespace

std::vector<SavedType> linear_types(Release release) {
  return {linear_regression(release), logistic_regression(), linear_svc()};
}

}  // namespace modelkeep::rustyml
