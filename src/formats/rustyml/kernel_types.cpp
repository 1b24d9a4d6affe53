// SVC and KernelPCA, which share RustyML's enum of kernels.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "formats/format.h"
#include "formats/rustyml/postcard.h"
#include "formats/rustyml/shared_members.h"
#include "models/classical/kernel_map.h"

namespace modelkeep::rustyml {
namespace {

Member kernel_member() {
  const Part gamma{"gamma", choice({{"Scale"}, {"Auto"}, {"Value", {{"", number(Range::finite())}}}})};
  const Part coef0{"coef0", number(Range::finite())};
  return setting("kernel", choice({{"Linear"},
                                   {"Poly", {{"degree", count_up_to(postcard::max_u32)}, gamma, coef0}},
                                   {"RBF", {gamma}},
                                   {"Sigmoid", {gamma, coef0}},
                                   {"Cosine"}}));
}

void decode_kernel(Decoding& decoding) {
  const Value kernel = decoding.take("kernel");
  const std::string_view name = variant_name(kernel);
  decoding.fields.set("kernel", name == "Poly" ? "polynomial" : ascii_lower(name));
  if (kernel.type() == ValueType::text) return;
  for (const Field& part : variant_content(kernel).record()) {
    if (part.name != "gamma") {
      decoding.fields.set(part.name, part.value);
    } else if (variant_name(part.value) == "Value") {
      decoding.fields.set("gamma", variant_content(part.value));
    } else if (decoding.fitted) {
      throw InvalidInput(expected_found("the value that fitting resolves", part.value.text()),
                         {.field = "kernel.gamma"});
    } else {
      decoding.training.set("gamma", part.value);
    }
  }
}

Value gamma_of(Encoding& encoding) {
  if (encoding.fields.has("gamma")) return make_variant("Value", encoding.fields.number("gamma"));
  const Value* rule = encoding.training.find("gamma");
  return rule != nullptr && ascii_lower(variant_name(*rule)) == "auto" ? "Auto" : "Scale";
}

Value kernel_variant(Encoding& encoding) {
  const KernelFunction kernel(encoding.fields, encoding.fitted);
  const Record parts{{"degree", kernel.degree}, {"gamma", gamma_of(encoding)}, {"coef0", kernel.coef0}};
  // An unfitted model need not name a kernel, and then gets RustyML's usual one.
  switch (encoding.fields.has("kernel") ? kernel.type : KernelFunction::Type::rbf) {
    case KernelFunction::Type::linear: return "Linear";
    case KernelFunction::Type::polynomial: return make_variant("Poly", parts);
    case KernelFunction::Type::rbf: return make_variant("RBF", parts);
    case KernelFunction::Type::sigmoid: return make_variant("Sigmoid", parts);
    case KernelFunction::Type::cosine: break;
  }
  return "Cosine";
}

void encode_kernel(Encoding& encoding) { encoding.members.set("kernel", kernel_variant(encoding)); }

double negative_class(Release release) { return release.is_before_0_14() ? -1 : 0; }

Tensor signed_alphas(const Tensor& alphas, const Tensor& labels) {
  std::vector<double> products = alphas.to_doubles();
  for (std::size_t i = 0; i < products.size(); ++i) {
    const double label = labels.values<double>()[i];
    if (std::signbit(products[i]) || !std::isfinite(products[i])) {
      throw InvalidInput(fmt::format("expected finite values of 0 or more, found {}", products[i]),
                         {.field = "alphas"});
    }
    if (std::abs(label) != 1)
      throw InvalidInput(fmt::format("expected -1 or 1, found {}", label),
                         {.field = "support_vector_labels"});
    products[i] *= label;
  }
  return {std::move(products), {1, alphas.size()}};
}

void decode_svc(Decoding& decoding) {
  decode_kernel(decoding);
  decode_two_classes(decoding, Tensor(std::vector{negative_class(decoding.release), 1.0}),
                     "score_at_least_zero");
  if (!decoding.fitted) return;
  const Value alphas = decoding.take("alphas");
  decoding.fields.set("dual_coefficients",
                      signed_alphas(alphas.tensor(), decoding.take("support_vector_labels").tensor()));
  decoding.fields.set("intercepts", single(decoding.take("bias").number()));
  if (!decoding.release_stated) {
    decoding.warnings.emplace_back(
        "an SVC file does not show its release; assuming RustyML 0.14, which predicts 0 or 1 where 0.13 "
        "predicts -1 or 1. Settle it with a sidecar, or with " +
        how_to_state("RELEASE"));
  }
}

void encode_svc(Encoding& encoding) {
  encode_kernel(encoding);
  // These three fields matter only for more than two classes, so they can be dropped.
  for (const std::string_view field : {"support_counts", "decision_shape", "break_ties"})
    encoding.fields.find(field);
  const bool relabelled = encoding.migrating() && encoding.fitted && has_classes(encoding, -1);
  encode_two_classes(encoding, relabelled ? -1 : negative_class(encoding.release), "score_at_least_zero");
  if (relabelled) {
    encoding.warnings.push_back(fmt::format(
        "the SVC's scores stay the same, but from RustyML 0.14 on it predicts 0 where {} predicted -1",
        origin_text(encoding.model, "version")));
  }
  if (!encoding.fitted) return;

  std::vector<double> alphas = encoding.fields.tensor("dual_coefficients").to_doubles();
  std::vector<double> labels;
  for (double& alpha : alphas) {
    labels.push_back(std::copysign(1.0, alpha));
    alpha = std::abs(alpha);
  }
  encoding.members.set("alphas", Tensor(std::move(alphas)))
      .set("support_vector_labels", Tensor(std::move(labels)));
  encoding.members.set("bias", encoding.fields.tensor("intercepts").values<double>()[0]);
}

SavedType svc() {
  return {
      .name = "SVC",
      .kinds = {"svm_classifier"},
      .fitted_field = "support_vectors",
      .members = {kernel_member(), positive_setting("regularization_param", 1),
                  learned("alphas", doubles("s")),
                  learned("support_vectors", doubles("sp"), "support_vectors"),
                  learned("support_vector_labels", doubles("s")), learned("bias", number(Range::finite())),
                  positive_setting("tol", 1e-3), max_iter_setting(1000), positive_setting("eps", 1e-8),
                  n_iter_history(), random_state_setting()},
      .decode = decode_svc,
      .encode = encode_svc};
}

/// Refuses a cutoff that keeps other components than RustyML's fixed one does.
void check_cutoff(Encoding& encoding) {
  if (!encoding.fields.has("eigenvalue_cutoff") || !encoding.fitted) return;
  const double cutoff = encoding.fields.number("eigenvalue_cutoff");
  const auto eigenvalues = encoding.fields.tensor("eigenvalues").values<double>();
  const double largest = std::ranges::max(eigenvalues);
  for (const double eigenvalue : eigenvalues) {
    if (eigenvalue > 0 && (eigenvalue <= cutoff * largest) != (eigenvalue <= kernel_pca_cutoff * largest)) {
      encoding.fields.refuse("eigenvalue_cutoff", "1e-12, or a cutoff that keeps the same components");
    }
  }
}

void encode_kernel_pca(Encoding& encoding) {
  encode_kernel(encoding);
  check_cutoff(encoding);
  if (!encoding.fitted) return;
  Record& members = encoding.members;
  members.set("n_components", extent_of(members, "eigenvalues"));
  members.set("n_samples", extent_of(members, "x_fit")).set("n_features", extent_of(members, "x_fit", 1));
}

SavedType kernel_pca() {
  return {.name = "KernelPCA",
          .kinds = {"kernel_pca"},
          .fitted_field = "points",
          .members = {kernel_member(), setting("n_components", count(1, 'd'), 2),
                      setting("eigen_solver", choice({{"Dense"}, {"Lanczos"}, {"PowerIteration"}}), "Dense"),
                      learned("x_fit", doubles("np"), "points"),
                      learned("eigenvalues", doubles("d"), "eigenvalues"),
                      learned("eigenvectors", doubles("nd"), "eigenvectors"),
                      learned("kernel_row_means", doubles("n"), "kernel_row_means"),
                      learned("kernel_all_mean", number(Range::finite()), "kernel_mean"),
                      learned("n_samples", count(1, 'n')), learned("n_features", count(1, 'p'))},
          .decode = decode_kernel,
          .encode = encode_kernel_pca};
}

}  // namespace

std::vector<SavedType> kernel_types(Release /*release*/) { return {svc(), kernel_pca()}; }

}  // namespace modelkeep::rustyml
