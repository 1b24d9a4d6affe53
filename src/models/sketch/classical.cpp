// Sketches of linear models, naive Bayes, kernel machines, neighbours, clusters and decompositions.

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "models/sketch/sketchers.h"

namespace modelkeep::sketch {
namespace {

constexpr std::size_t max_charts = 6;

std::string charts_title(std::string_view subject, std::size_t charts) {
  return charts <= max_charts ? std::string(subject)
                              : fmt::format("{}, for the first {} of {} scores", subject, max_charts, charts);
}

/// What a row of coefficients gives a score for.
std::string score_title(const Record& fields, std::size_t row, std::size_t rows) {
  const Value* classes = optional_field(fields, "classes");
  if (classes == nullptr || is_set(fields, "multilabel")) {
    const Value* targets = optional_field(fields, "targets");
    if (targets != nullptr && targets->tensor().size() == rows) return label_at(targets->tensor(), row);
    return rows == 1 ? "" : fmt::format("output {}", row);
  }
  const auto positions = values_of<std::int32_t>(fields, "score_classes");
  const std::size_t own = rows == 1 ? 1 : row;
  return "towards class " +
         label_at(classes->tensor(), positions.empty() ? own : static_cast<std::size_t>(positions[row]));
}

void linear(const Record& fields, Sketch& sketch) {
  if (const std::string_view link = text_or(fields, "link", "identity"); link != "identity")
    sketch.detail = fmt::format("{} link", link);
  if (optional_field(fields, "projection") != nullptr)
    sketch.outputs = Features(extent_of(fields, "projection", 1), "discriminant");
  sketch.figures = [&fields, inputs = sketch.inputs] {
    const Tensor& coefficients = fields.at("coefficients").tensor();
    const std::size_t width = coefficients.shape().back();
    const std::size_t rows = coefficients.size() / width;
    Figures figures{.bars_title = charts_title("Largest coefficients", rows)};
    for (std::size_t row = 0; row < std::min(rows, max_charts); ++row) {
      const auto values = coefficients.values<double>().subspan(row * width, width);
      figures.bars.push_back(largest_bars(
          score_title(fields, row, rows), width, [&](std::size_t i) { return values[i]; },
          [&](std::size_t i) { return inputs[i].name; }));
    }
    return figures;
  };
}

void naive_bayes(const Record& fields, Sketch& sketch) {
  if (text_or(fields, "features", "") != "counts") return;
  sketch.figures = [&fields, inputs = sketch.inputs] {
    const auto weights = values_of<double>(fields, "log_weights");
    const Tensor& classes = fields.at("classes").tensor();
    const std::size_t count = classes.size();
    Figures figures{.bars_title = charts_title("Log weights, less the mean of the other classes'", count)};
    // With two classes the first chart would mirror the second.
    for (std::size_t own = count <= 2 ? 1 : 0; own < std::min(count, max_charts); ++own) {
      const auto lead = [&](std::size_t feature) {
        double others = 0;
        for (std::size_t other = 0; other < count; ++other)
          others += other == own ? 0 : weights[(feature * count) + other];
        return weights[(feature * count) + own] - (others / static_cast<double>(count - 1));
      };
      figures.bars.push_back(largest_bars("towards class " + label_at(classes, own), weights.size() / count,
                                          lead, [&](std::size_t i) { return inputs[i].name; }));
    }
    return figures;
  };
}

void gaussian_mixture(const Record& fields, Sketch& sketch) {
  if (optional_field(fields, "classes") != nullptr) {
    sketch.title = "Gaussian classifier";
    return;
  }
  sketch.detail = counted(extent_of(fields, "means"), "component");
  sketch.answer = "the number of the likeliest component";
}

void support_vectors(const Record& fields, Sketch& sketch) {
  sketch.detail = fmt::format("{} kernel, {}", text_or(fields, "kernel", ""),
                              counted(extent_of(fields, "support_vectors"), "vector"));
}

/// The first row may have a search tree built, which takes several copies of the points.
constexpr double search_tree_cost = 4;

void neighbors(const Record& fields, Sketch& sketch) {
  sketch.row_cost *= search_tree_cost;
  sketch.detail = fmt::format("nearest {} of {}", value_text(fields.at("neighbors")),
                              counted(extent_of(fields, "points"), "row"));
}

void outlier_factor(const Record& fields, Sketch& sketch) {
  neighbors(fields, sketch);
  sketch.answer = "1 for a usual row, -1 for an outlier";
}

void centers(const Record& fields, Sketch& sketch) {
  sketch.detail = counted(extent_of(fields, "centers"), "cluster");
  const Value* takes_all = optional_field(fields, "cluster_all");
  sketch.answer = takes_all == nullptr || takes_all->boolean() ? "the number of the nearest cluster"
                                                               : "the number of a cluster, or -1 for none";
}

void kmeans(const Record& fields, Sketch& sketch) {
  centers(fields, sketch);
  sketch.outputs = Features(extent_of(fields, "centers"), "distance to cluster");
}

void dbscan(const Record& fields, Sketch& sketch) {
  sketch.row_cost *= search_tree_cost;
  sketch.detail = counted(extent_of(fields, "core_points"), "core point");
  sketch.answer = "the number of a cluster, or -1 for none";
}

void gives_components(std::size_t count, Sketch& sketch) {
  sketch.detail = counted(count, "component");
  sketch.outputs = Features(count, "component");
}

void pca(const Record& fields, Sketch& sketch) {
  gives_components(extent_of(fields, "components"), sketch);
  const auto shares = values_of<double>(fields, "explained_variance_ratio");
  if (shares.empty()) return;
  sketch.figures = [shares, outputs = sketch.outputs] {
    return Figures{"Share of the variance",
                   {largest_bars(
                       "", shares.size(), [&](std::size_t i) { return shares[i]; },
                       [&](std::size_t i) { return outputs[i].name; })}};
  };
}

void kernel_pca(const Record& fields, Sketch& sketch) {
  gives_components(extent_of(fields, "eigenvalues"), sketch);
}
void linear_map(const Record& fields, Sketch& sketch) {
  gives_components(extent_of(fields, "weights"), sketch);
}

}  // namespace

std::vector<Sketcher> classical_sketchers() {
  return {{"linear_regressor", "linear regressor", linear},
          {"linear_classifier", "linear classifier", linear},
          {"linear_discriminant", "linear discriminant", linear},
          {"linear_map", "linear map", linear_map},
          {"naive_bayes", "naive Bayes classifier", naive_bayes},
          {"gaussian_mixture", "Gaussian mixture", gaussian_mixture},
          {"svm_classifier", "support vector classifier", support_vectors},
          {"svm_regressor", "support vector regressor", support_vectors},
          {"knn_classifier", "nearest-neighbour classifier", neighbors},
          {"knn_regressor", "nearest-neighbour regressor", neighbors},
          {"local_outlier_factor", "local outlier factor", outlier_factor},
          {"kmeans", "k-means clustering", kmeans},
          {"mean_shift", "mean-shift clustering", centers},
          {"dbscan", "DBSCAN clustering", dbscan},
          {"pca", "PCA", pca},
          {"kernel_pca", "kernel PCA", kernel_pca}};
}

}  // namespace modelkeep::sketch
