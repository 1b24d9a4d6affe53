// Draws diagrams and bar charts as SVG. The text of a box is HTML inside the SVG, so that the browser, which
// alone knows the font, wraps it and cuts it short.

#include <algorithm>
#include <array>
#include <cmath>

#include "api/page/figures.h"
#include "api/page/layout.h"

namespace modelkeep::page {
namespace {

using sketch::Diagram;

/// A diagram of few ranks runs from left to right and fills the page's width. A longer one runs downwards.
class DiagramPainter {
 public:
  explicit DiagramPainter(const Diagram& diagram)
      : diagram_(diagram),
        ranks_(static_cast<double>(count_ranks(diagram))),
        is_sideways_(ranks_ <= 5),
        gap_(is_sideways_ ? std::clamp(240 / ranks_, 32.0, 60.0) : 24),
        box_width_(is_sideways_ ? std::min(std::floor((996 + gap_) / ranks_) - gap_, 204.0) : 216),
        box_height_(is_sideways_ ? 54 : 50),
        layout_(lay_out(diagram, is_sideways_ ? box_height_ + 10 : box_width_ + 18)) {}

  [[nodiscard]] Html paint() const {
    Html lines;
    Html boxes;
    for (std::size_t spot = 0; spot < layout_.spots.size(); ++spot) {
      lines += lines_to(spot);
      if (spot < diagram_.boxes.size()) boxes += box_at(spot);
    }
    const auto [width, height] = point(start_of(ranks_) - gap_, layout_.breadth);
    return Html::of("<svg class=\"diagram\" width=\"{:.0f}\" height=\"{:.0f}\">\n{}{}</svg>\n", width, height,
                    lines, boxes);
  }

 private:
  [[nodiscard]] double depth() const { return is_sideways_ ? box_width_ : box_height_; }
  [[nodiscard]] double start_of(double rank) const { return rank * (depth() + gap_); }
  [[nodiscard]] std::array<double, 2> point(double along, double across) const {
    return is_sideways_ ? std::array{along, across} : std::array{across, along};
  }
  [[nodiscard]] Html at(double along, double across) const {
    const auto [x, y] = point(along, across);
    return Html::of("{:.1f} {:.1f} ", x, y);
  }

  [[nodiscard]] Html lines_to(std::size_t spot) const {
    constexpr double tip = 6;
    const Layout::Spot& own = layout_.spots[spot];
    if (own.from.empty()) return {};
    const bool is_box = spot < diagram_.boxes.size();
    const double start = start_of(static_cast<double>(own.rank));
    const double end = is_box ? start - tip : start;
    const double middle = (start - gap_ + end) / 2;
    Html path;
    for (const std::size_t source : own.from) {
      const double from = layout_.spots[source].across;
      path += Html::of("M{}C{}{}{}", at(start - gap_, from), at(middle, from), at(middle, own.across),
                       at(end, own.across));
    }
    if (!is_box) return Html::of("<path d=\"{}L{}\"/>\n", path, at(start + depth(), own.across));
    Html arrows = Html::of("<path d=\"{}\"/><path class=\"tip\" d=\"M{}L{}L{}Z\"/>\n", path,
                           at(end, own.across - 3.5), at(start, own.across), at(end, own.across + 3.5));
    if (const std::string& label = diagram_.boxes[spot].label; !label.empty()) {
      const auto [x, y] = point(middle, (layout_.spots[own.from.front()].across + own.across) / 2);
      arrows +=
          Html::of("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"middle\">{}</text>\n", x, y + 4, label);
    }
    return arrows;
  }

  [[nodiscard]] Html box_at(std::size_t spot) const {
    constexpr std::array<std::string_view, 4> classes = {"input", "step", "answer", "omission"};
    const Diagram::Box& box = diagram_.boxes[spot];
    const Layout::Spot& own = layout_.spots[spot];
    const auto [x, y] = point(start_of(static_cast<double>(own.rank)),
                              own.across - ((is_sideways_ ? box_height_ : box_width_) / 2));
    return Html::of(
        "<foreignObject x=\"{:.0f}\" y=\"{:.0f}\" width=\"{}\" height=\"{}\"><div class=\"box {}\" "
        "title=\"{}&#10;{}\"><b>{}</b><small>{}</small></div></foreignObject>\n",
        x, y, box_width_, box_height_, classes.at(static_cast<std::size_t>(box.role)), box.title, box.detail,
        box.title, box.detail);
  }

  const Diagram& diagram_;
  double ranks_;
  bool is_sideways_;
  double gap_;
  double box_width_;
  double box_height_;
  Layout layout_;
};

/// The charts of one figure share a scale.
struct BarScale {
  explicit BarScale(const std::vector<sketch::Bars>& charts) {
    double least = 0;
    double greatest = 0;
    for (const sketch::Bars& chart : charts) {
      for (const sketch::Bars::Bar& bar : chart.bars) {
        least = std::min(least, bar.value);
        greatest = std::max(greatest, bar.value);
      }
    }
    unit = std::max(-least, greatest);
    if (unit == 0) return;
    below = -least / unit;
    percent = 100 / (below + (greatest / unit));
  }

  /// The largest magnitude. The rest counts in these, which keeps the whole span finite.
  double unit = 0;
  double below = 0;
  double percent = 0;
};

Html draw_chart(const sketch::Bars& chart, const BarScale& scale) {
  if (chart.bars.empty()) return {};
  const auto [unit, below, percent] = scale;
  Html rows;
  for (const auto& [label, value] : chart.bars) {
    const std::string number = value == std::round(value) && std::abs(value) < 1e9
                                   ? fmt::format("{:.0f}", value)
                                   : fmt::format("{:.3g}", value);
    rows += Html::of(
        "<tr><td title=\"{}\">{}</td><td><svg><rect class=\"{}\" x=\"{:.2f}%\" width=\"{:.2f}%\" "
        "height=\"14\" rx=\"2\"/></svg></td><td>{}</td></tr>\n",
        label, label, value < 0 ? "down" : "up", (below + std::min(value / unit, 0.0)) * percent,
        std::abs(value / unit) * percent, number);
  }
  const std::string count = chart.others > 0
                                ? fmt::format("{}{} of {}", chart.title.empty() ? "" : ": ",
                                              chart.bars.size(), chart.bars.size() + chart.others)
                                : "";
  return Html::of("<div><h3>{}{}</h3><table class=\"bars\">\n{}</table></div>\n", chart.title, count, rows);
}

}  // namespace

Html draw_diagram(const Diagram& diagram) {
  return diagram.boxes.empty() ? Html() : DiagramPainter(diagram).paint();
}

Html draw_bars(const std::vector<sketch::Bars>& charts) {
  Html drawn;
  const BarScale scale(charts);
  for (const sketch::Bars& chart : charts) drawn += draw_chart(chart, scale);
  return drawn.empty() ? drawn : Html::of("<div class=\"charts\">\n{}</div>\n", drawn);
}

}  // namespace modelkeep::page
