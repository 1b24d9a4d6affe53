// KMeans, DBSCAN and MeanShift. All three store the cluster of each training row, which no answer depends on
// but which must agree with the rest of the file.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "formats/rustyml/postcard.h"
#include "formats/rustyml/shared_members.h"

namespace modelkeep::rustyml {
namespace {

using Labels = std::vector<std::int64_t>;

Labels labels_in(const Record& members, std::string_view name) {
  const Tensor numbers = whole_numbers(members.at(name).tensor());
  return {numbers.values<std::int64_t>().begin(), numbers.values<std::int64_t>().end()};
}

Member integer_history(std::string_view name, Integers type, char axis) {
  return history(name, integers(type, axis), Tensor(Labels()));
}

/// 0.13 stores the labels of KMeans and MeanShift without a sign.
Member training_labels(Release release) {
  return integer_history("labels", release.is_before_0_14() ? Integers::usize : Integers::isize, 'n');
}

/// The training labels to save. They are dropped if they name centres that the model does not have, as can
/// happen when its fields were edited after the fit.
Labels current_labels(const Encoding& encoding, std::int64_t min, std::size_t centers) {
  const Value* stored = encoding.training.find("labels");
  if (stored == nullptr) return {};
  try {
    check_labels(encoding.training, "labels", min, centers);
    return stored->tensor().rank() == 1 ? labels_in(encoding.training, "labels") : Labels();
  } catch (const Error&) {
    return {};
  }
}

void check_kmeans(const Record& members, Release /*release*/) {
  if (!members.at("labels").is_null()) check_labels(members, "labels", 0, extent_of(members, "centroids"));
}

void encode_kmeans(Encoding& encoding) {
  if (!encoding.fitted) return;
  const std::size_t clusters = extent_of(encoding.members, "centroids");
  encoding.members.set("n_clusters", clusters).set("labels", Tensor(current_labels(encoding, 0, clusters)));
}

SavedType kmeans(Release release) {
  std::vector<Member> members = {setting("n_clusters", count(1, 'K'), 8), max_iter_setting(300),
                                 positive_setting("tol", 1e-4), random_state_setting()};
  if (!release.is_before_0_14()) members.push_back(setting("n_init", count(1), 1));
  members.push_back(learned("centroids", doubles("Kp"), "centers"));
  members.push_back(training_labels(release));
  members.push_back(history("inertia", any_number(), 0.0));
  members.push_back(n_iter_history());
  return {.name = "KMeans",
          .kinds = {"kmeans"},
          .fitted_field = "centers",
          .members = std::move(members),
          .encode = encode_kmeans,
          .check = check_kmeans,
          .changed_in_0_14 = true};
}

/// What is wrong with DBSCAN's `core_sample_indices`, or empty. They must rise, and each must point to the
/// training row that has its core point's label.
std::string core_sample_problem(const Record& members) {
  const Labels labels = labels_in(members, "labels");
  const Labels indices = labels_in(members, "core_sample_indices");
  const Labels core_labels = labels_in(members, "core_point_labels");
  if (indices.size() != core_labels.size()) return "expected an index for each core point";
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const auto index = static_cast<std::size_t>(indices[i]);
    if (index >= labels.size() || (i > 0 && indices[i] <= indices[i - 1])) {
      return fmt::format("expected rising indices below {}, found {}", labels.size(), indices[i]);
    }
    if (labels[index] != core_labels[i]) {
      return fmt::format("expected row {} to have its core point's label {}, found {}", index, core_labels[i],
                         labels[index]);
    }
  }
  return {};
}

void check_dbscan(const Record& members, Release /*release*/) {
  if (members.at("labels").is_null()) return;
  if (extent_of(members, "core_points", 1) == 0)
    throw InvalidInput("expected at least one feature, found none", {.field = "core_points"});
  if (std::string problem = core_sample_problem(members); !problem.empty()) {
    throw InvalidInput(std::move(problem), {.field = "core_sample_indices"});
  }
}

void encode_dbscan(Encoding& encoding) {
  if (const Value* reason = encoding.origin.find("cannot_run")) throw InvalidInput(reason->text());
  encode_metric(encoding);
  Record& members = encoding.members;
  if (!encoding.fitted || core_sample_problem(members).empty()) return;
  // With no usable history, the core points stand for the whole training set.
  Labels indices(extent_of(members, "core_points"));
  std::iota(indices.begin(), indices.end(), std::int64_t{0});
  members.set("labels", members.at("core_point_labels"))
      .set("core_sample_indices", Tensor(std::move(indices)));
}

SavedType dbscan() {
  return {
      .name = "DBSCAN",
      .kinds = {"dbscan"},
      .fitted_field = "core_points",
      .members = {parameter("eps", number(Range::above(0)), "eps", 0.5), setting("min_samples", count(1), 5),
                  metric_member(), integer_history("labels", Integers::isize, 'n'),
                  integer_history("core_sample_indices", Integers::usize, 'c'),
                  learned("core_points", doubles("cp"), "core_points"),
                  learned("core_point_labels", integers(Integers::isize, 'c'), "core_labels")},
      .decode = decode_metric,
      .encode = encode_dbscan,
      .check = check_dbscan};
}

/// The unsigned labels of 0.13 also parse as the signed ones of later releases, so comparing them with the
/// count of rows for each centre is the only way to tell the two apart. A row may be in no cluster even with
/// `cluster_all`, since that can be set after the fit.
void check_mean_shift(const Record& members, Release release) {
  if (members.at("labels").is_null()) return;
  const std::size_t centers = extent_of(members, "cluster_centers");
  const bool oldest = release.is_before_0_14();
  check_labels(members, "labels", oldest ? 0 : -1, centers + (oldest ? 1 : 0));
  if (rows_per_center(labels_in(members, "labels"), centers) != labels_in(members, "n_samples_per_center")) {
    throw InvalidInput("expected the number of labels of each centre, found other counts",
                       {.field = "n_samples_per_center"});
  }
}

bool also_fits_oldest_release(const Decoding& decoding, std::size_t centers) {
  Labels labels = labels_in(decoding.training, "labels");
  for (std::int64_t& label : labels) label = static_cast<std::int64_t>(postcard::zigzag(label));
  return std::ranges::all_of(labels,
                             [centers](std::int64_t label) { return std::cmp_less_equal(label, centers); }) &&
         rows_per_center(labels, centers) == labels_in(decoding.training, "n_samples_per_center");
}

void decode_mean_shift(Decoding& decoding) {
  if (!decoding.fitted) return;
  const std::size_t centers = extent_of(decoding.fields, "centers");
  if (decoding.release.is_before_0_14()) {
    Labels labels = labels_in(decoding.training, "labels");
    std::ranges::replace(labels, static_cast<std::int64_t>(centers), -1);
    decoding.training.set("labels", Tensor(std::move(labels)));
  }
  if (decoding.fields.at("cluster_all").boolean()) return;
  if (decoding.release.is_before_0_14()) {
    decoding.warnings.push_back(
        fmt::format("RustyML {} labels a row in no cluster {}; modelkeep, like later releases, labels it -1",
                    decoding.release.text(), centers));
  } else if (!decoding.release_stated && also_fits_oldest_release(decoding, centers)) {
    decoding.warnings.push_back(
        fmt::format("this MeanShift file fits two releases; assuming RustyML 0.14, which labels a row in no "
                    "cluster -1 where 0.13 labels it {}. Settle it with a sidecar, or with {}",
                    centers, how_to_state("RELEASE")));
  }
}

void encode_mean_shift(Encoding& encoding) {
  if (!encoding.fitted) return;
  const std::size_t centers = extent_of(encoding.members, "cluster_centers");
  const bool cluster_all = encoding.members.at("cluster_all").boolean();
  Labels labels = current_labels(encoding, -1, centers);
  encoding.members.set("n_samples_per_center", Tensor(rows_per_center(labels, centers)));
  if (encoding.release.is_before_0_14()) {
    std::ranges::replace(labels, -1, static_cast<std::int64_t>(centers));
    if (!cluster_all)
      encoding.warnings.push_back(
          fmt::format("RustyML 0.13 will label a row in no cluster {}, not -1", centers));
  }
  encoding.members.set("labels", Tensor(std::move(labels)));
  if (encoding.migrating()) {
    encoding.warnings.emplace_back(
        "the MeanShift keeps the centres that it found with a Gaussian kernel; a refit uses a flat kernel "
        "and would move them");
  }
}

SavedType mean_shift(Release release) {
  return {
      .name = "MeanShift",
      .kinds = {"mean_shift"},
      .fitted_field = "centers",
      .members = {parameter("bandwidth", number(Range::above(0)), "bandwidth", 1.0), max_iter_setting(300),
                  positive_setting("tol", 1e-3), setting("bin_seeding", flag(), false),
                  parameter("cluster_all", flag(), "cluster_all", true),
                  integer_history("n_samples_per_center", Integers::usize, 'K'),
                  learned("cluster_centers", doubles("Kp"), "centers"), training_labels(release),
                  n_iter_history()},
      .decode = decode_mean_shift,
      .encode = encode_mean_shift,
      .check = check_mean_shift,
      .changed_in_0_14 = true};
}

}  // namespace

std::vector<SavedType> cluster_types(Release release) {
  return {kmeans(release), dbscan(), mean_shift(release)};
}

}  // namespace modelkeep::rustyml
