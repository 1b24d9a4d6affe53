#pragma once

#include <span>
#include <string_view>

#include "formats/rustyml/saved_type.h"

/// Members and mappings that several of RustyML's types have.
namespace modelkeep::rustyml {

Member positive_setting(std::string_view name, double fallback);
Member max_iter_setting(std::size_t fallback);
Member random_state_setting();
Member n_iter_history();

/// The variant of a RustyML enum of distances or norms that a text field names in lower case. The first of
/// `variants` is for an absent field, and the last holds the field `power`. Refuses any other choice.
[[nodiscard]] Value variant_for(Encoding& encoding, std::string_view field,
                                const std::vector<std::string>& variants);

Member metric_member();
void decode_metric(Decoding& decoding);
void encode_metric(Encoding& encoding);

/// An f64 tensor that holds one value.
[[nodiscard]] Tensor single(double value);

/// For the types that store no labels because they always have the same two: sets those classes, and the rule
/// by which a score picks the second.
void decode_two_classes(Decoding& decoding, Tensor classes, std::string_view positive_when);
/// Whether a fitted model's classes are the numbers `first` and 1.
[[nodiscard]] bool has_classes(Encoding& encoding, double first);
/// Refuses other classes than `first` and 1, and warns if the model's rule for ties is not `positive_when`.
void encode_two_classes(Encoding& encoding, double first, std::string_view positive_when);

/// Throws InvalidInput unless every label of the member `name` is from `min` up to, but not including,
/// `end`.
void check_labels(const Record& members, std::string_view name, std::int64_t min, std::size_t end);

/// How many of the labels name each of the centres. Other labels are not counted.
[[nodiscard]] std::vector<std::int64_t> rows_per_center(std::span<const std::int64_t> labels,
                                                        std::size_t centers);

/// KernelPCA gives 0 for a component whose eigenvalue is at most this share of the largest.
inline constexpr double kernel_pca_cutoff = 1e-12;

/// A stored order of `size` items, or 0, 1, 2, ... if `stored` is no permutation of them.
[[nodiscard]] std::vector<std::size_t> order_or_identity(std::span<const std::int64_t> stored,
                                                         std::size_t size);
/// The values of an int64 tensor in `origin`. Empty if it is absent or of another type.
[[nodiscard]] std::span<const std::int64_t> origin_integers(const Record& origin, std::string_view name);

}  // namespace modelkeep::rustyml
