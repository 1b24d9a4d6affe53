// The page of `checkpoints --html`: the metric by step as a plot, and the same files as a table.

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/checkpoint_index.h"
#include "api/page/html.h"
#include "core/text.h"
#include "modelkeep/inspect.h"

namespace modelkeep {
namespace page {
namespace {

bool is_sound(const CheckpointFile& file) { return file.problem.empty(); }
bool has_point(const CheckpointFile& file) { return file.metric && std::isfinite(*file.metric); }

/// Maps values to pixels. It works with halves, since the distance between two doubles can overflow.
class Axis {
 public:
  Axis(double low, double high, double first_pixel, double last_pixel)
      : low_(low), high_(high), first_pixel_(first_pixel), last_pixel_(last_pixel) {}

  [[nodiscard]] double pixel(double value) const {
    const double share = half_span() > 0 ? ((value / 2) - (low_ / 2)) / half_span() : 0.5;
    return first_pixel_ + (share * (last_pixel_ - first_pixel_));
  }

  /// About five round values within the range, at least `least_step` apart.
  [[nodiscard]] std::vector<double> ticks(double least_step) const {
    const double wanted = std::max(half_span() / 3, least_step);
    const double power = std::pow(10, std::floor(std::log10(wanted)));
    const double step = power * (wanted <= power       ? 1
                                 : wanted <= 2 * power ? 2
                                 : wanted <= 5 * power ? 5
                                                       : 10);
    std::vector<double> values;
    for (int i = 0; i < 8 && std::isnormal(step); ++i) {
      const double value = (std::ceil(low_ / step) + i) * step;
      if (value <= high_) values.push_back(value);
    }
    return values.empty() ? std::vector{low_} : values;
  }

 private:
  [[nodiscard]] double half_span() const { return (high_ / 2) - (low_ / 2); }

  double low_;
  double high_;
  double first_pixel_;
  double last_pixel_;
};

/// The files that stand out. Either may be null.
struct Chosen {
  const CheckpointFile* best = nullptr;
  const CheckpointFile* latest = nullptr;
};

Chosen choose(const std::vector<CheckpointFile>& files, Best best) {
  Chosen chosen;
  for (const CheckpointFile& file : files) {
    if (!is_sound(file)) continue;
    if (chosen.latest == nullptr || file.step > chosen.latest->step) chosen.latest = &file;
    const std::optional<MetricRank> rank = metric_rank(file, best);
    if (rank && (chosen.best == nullptr || rank < metric_rank(*chosen.best, best))) chosen.best = &file;
  }
  return chosen;
}

std::string metric_text(const CheckpointFile& file) {
  return file.metric ? fmt::format("{:.6g}", *file.metric) : "none";
}

class MetricPlot {
 public:
  explicit MetricPlot(const std::vector<CheckpointFile>& files)
      : files_(files), steps_(step_axis(files)), metrics_(metric_axis(files)) {}

  [[nodiscard]] Html draw(const Chosen& chosen) const {
    constexpr std::size_t most_dots = 150;
    Html points;
    Html marks;
    for (const CheckpointFile& file : files_) {
      if (!is_sound(file)) {
        marks += Html::of(
            "<g class=\"damaged\"><title>step {} is damaged</title><path class=\"mark\" d=\"M{:.1f} "
            "{:.1f}m-5-5l10 10m0-10l-10 10\"/></g>\n",
            file.step, x(file), y(file));
        continue;
      }
      if (has_point(file)) points += Html::of("{:.1f},{:.1f} ", x(file), y(file));
      if (files_.size() <= most_dots) {
        marks += Html::of(
            "<circle class=\"dot\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\"><title>step {}: {}</title></circle>\n",
            x(file), y(file), file.step, metric_text(file));
      }
    }
    if (chosen.best != nullptr) marks += ring(*chosen.best, "best", 7, 25);
    if (chosen.latest != nullptr)
      marks += ring(*chosen.latest, "latest", chosen.latest == chosen.best ? 11 : 7, -17);
    return Html::of(
        "<svg class=\"plot\" viewBox=\"0 0 1000 390\">\n{}<polyline class=\"curve\" "
        "points=\"{}\"/>\n{}</svg>\n",
        grid(), points, marks);
  }

 private:
  static constexpr double left = 90;
  static constexpr double right = 960;
  static constexpr double top = 34;
  static constexpr double bottom = 286;
  /// The files with no metric to plot stand in a row below the others.
  static constexpr double apart = 330;

  static Axis step_axis(const std::vector<CheckpointFile>& files) {
    const auto [first, last] = std::ranges::minmax_element(files, {}, &CheckpointFile::step);
    return {static_cast<double>(first->step), static_cast<double>(last->step), left + 20, right};
  }

  static Axis metric_axis(const std::vector<CheckpointFile>& files) {
    std::vector<double> metrics;
    for (const CheckpointFile& file : files) {
      if (has_point(file)) metrics.push_back(*file.metric);
    }
    if (metrics.empty()) metrics.push_back(0);
    const auto [least, greatest] = std::ranges::minmax(metrics);
    // A margin lets a round value just beyond the points have its line.
    const double margin = (greatest / 20) - (least / 20);
    constexpr double largest = std::numeric_limits<double>::max();
    return {std::max(least - margin, -largest), std::min(greatest + margin, largest), bottom, top};
  }

  [[nodiscard]] double x(const CheckpointFile& file) const {
    return steps_.pixel(static_cast<double>(file.step));
  }
  [[nodiscard]] double y(const CheckpointFile& file) const {
    return file.metric && std::isfinite(*file.metric) ? metrics_.pixel(*file.metric) : apart;
  }

  [[nodiscard]] Html grid() const {
    Html lines;
    const auto level = [&](std::string_view style, double height, const std::string& label) {
      lines += Html::of(
          "<path class=\"{}\" d=\"M{} {:.1f}H{}\"/><text x=\"{}\" y=\"{:.1f}\" "
          "text-anchor=\"end\">{}</text>\n",
          style, left, height, right + 20, left - 8, height + 4, label);
    };
    if (std::ranges::any_of(files_, has_point)) {
      for (const double metric : metrics_.ticks(0))
        level("grid", metrics_.pixel(metric), fmt::format("{:.6g}", metric + 0.0));
    }
    if (!std::ranges::all_of(files_, has_point)) level("apart", apart, "no metric");
    for (const double step : steps_.ticks(1))
      lines += Html::of("<text x=\"{:.1f}\" y=\"{}\" text-anchor=\"middle\">{:.0f}</text>\n",
                        steps_.pixel(step), apart + 28, step + 0.0);
    return lines += Html::of("<text x=\"{}\" y=\"{}\" text-anchor=\"middle\">step</text>\n",
                             (left + right) / 2, apart + 52);
  }

  [[nodiscard]] Html ring(const CheckpointFile& file, std::string_view name, double radius,
                          double label_offset) const {
    return Html::of(
        "<g class=\"{}\"><circle class=\"mark\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{}\"/><text x=\"{:.1f}\" "
        "y=\"{:.1f}\" text-anchor=\"middle\">{}</text></g>\n",
        name, x(file), y(file), radius, x(file), y(file) + label_offset, name);
  }

  const std::vector<CheckpointFile>& files_;
  Axis steps_;
  Axis metrics_;
};

Html chosen_table(const std::vector<CheckpointFile>& files, const Chosen& chosen, Best best) {
  Html rows;
  const auto add = [&](std::string_view name, const std::string& text) {
    rows += Html::of("<tr><th class=\"{}\">{}</th><td>{}</td></tr>\n", name, name, text);
  };
  if (chosen.best != nullptr)
    add("best", fmt::format("step {}, whose metric of {} is the {}", chosen.best->step,
                            metric_text(*chosen.best), best == Best::lowest ? "lowest" : "highest"));
  if (chosen.latest != nullptr)
    add("latest", fmt::format("step {}, which a run would resume from", chosen.latest->step));
  const auto damaged = files.size() - static_cast<std::size_t>(std::ranges::count_if(files, is_sound));
  if (damaged > 0) add("damaged", counted(damaged, "file") + ", marked ×");
  return Html::of("<table class=\"facts\">\n{}</table>\n", rows);
}

Html files_table(const std::vector<CheckpointFile>& files, const Chosen& chosen) {
  constexpr std::size_t most_unfolded = 200;
  Html rows;
  for (const CheckpointFile& file : files) {
    Html state = is_sound(file) ? Html("verified")
                                : Html::of(R"(<span class="damaged">damaged: {}</span>)", file.problem);
    if (&file == chosen.best) state += Html(R"(, <b class="best">best</b>)");
    if (&file == chosen.latest) state += Html(R"(, <b class="latest">latest</b>)");
    rows += Html::of(
        "<tr><td>{}</td><td>{}</td><td class=\"short faint\">{}</td><td class=\"long\">{}</td></tr>\n",
        file.step, metric_text(file), file.path.filename().string(), state);
  }
  const Html table = Html::of(
      "<table><thead><tr><th>Step</th><th>Metric</th><th>File</th><th>State</th></tr></thead><tbody>\n{}</"
      "tbody></table>\n",
      rows);
  return files.size() <= most_unfolded
             ? table
             : Html::of("<details><summary>All {}</summary>{}</details>\n", files.size(), table);
}

}  // namespace
}  // namespace page

std::string checkpoints_html(const std::vector<CheckpointFile>& files, std::string_view title, Best best) {
  using page::Html;
  Html body = Html::of("<div class=\"faint\">{}</div>\n<h1>{}</h1>\n", title,
                       files.empty() ? "no checkpoints" : counted(files.size(), "checkpoint"));
  if (!files.empty()) {
    const page::Chosen chosen = page::choose(files, best);
    body += page::section("Metric by step",
                          page::MetricPlot(files).draw(chosen) += page::chosen_table(files, chosen, best));
    body += page::section("Files", page::files_table(files, chosen));
  }
  return page::document(title, body);
}

}  // namespace modelkeep
