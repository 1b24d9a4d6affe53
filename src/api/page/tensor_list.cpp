// Lists a model's tensors with their histograms. A browser takes about a second for every few thousand rows
// of a table with drawings. So a model with more tensors gets a line of text for each, with the histogram in
// block characters, in groups that stay folded, and so cost nothing, until they are opened or searched.

#include <algorithm>
#include <utility>

#include "api/field_views.h"
#include "api/page/figures.h"
#include "core/text.h"

namespace modelkeep::page {
namespace {

constexpr std::size_t most_drawn = 1000;
constexpr std::size_t group_size = 500;
constexpr std::size_t most_warned_of = 10;

/// Paths differ at their ends, and each is shown whole. One huge name must not be repeated for all under it.
std::string path_text(const std::string& path) {
  constexpr std::size_t kept = 160;
  if (path.size() <= kept) return path;
  std::string_view end = std::string_view(path).substr(path.size() - (kept / 2));
  while (!end.empty() && utf8_length(end) == 0) end.remove_prefix(1);
  return sketch::clipped(path, kept / 2) + std::string(end);
}

Html draw_histogram(const Statistics& statistics) {
  constexpr double height = 22;
  const auto tallest = static_cast<double>(std::ranges::max(statistics.histogram));
  Html path;
  for (std::size_t bin = 0; bin < statistics.histogram.size(); ++bin) {
    const auto count = static_cast<double>(statistics.histogram[bin]);
    if (count > 0) path += Html::of("M{} 22v-{:.3g}h7V22z", 8 * bin, std::max(height * count / tallest, 1.0));
  }
  return Html::of(R"(<svg class="histogram"><path d="{}"/></svg>)", path);
}

class TensorList {
 public:
  explicit TensorList(const Contents& contents)
      : is_drawn_(totals_of(contents).tensors <= most_drawn),
        may_have_probes_(!contents.outline().methods().empty()) {}

  void add(const std::string& path, const TensorRef& tensor, const std::optional<Statistics>& statistics) {
    std::string name = path_text(path);
    // An importer's probe rows have gaps on purpose.
    const bool is_suspect =
        statistics && statistics->non_finite > 0 && !(may_have_probes_ && path.starts_with("probes."));
    if (is_suspect && ++with_non_finite_ <= most_warned_of) warned_of_.push_back(name);
    const Statistics* const known = statistics && tensor.size() > 0 ? &*statistics : nullptr;
    if (is_drawn_) return add_row(name, tensor, known);
    lines_ += Html::of("{}  {}  {}\n", name, tensor.text(), known != nullptr ? statistics_text(*known) : "");
    if (in_group_++ == 0) first_name_ = name;
    last_name_ = std::move(name);
    if (in_group_ == group_size) end_group();
  }

  Html finish() && {
    if (in_group_ > 0) end_group();
    if (all_.empty()) return {};
    Html whole;
    if (with_non_finite_ > 0) {
      whole = Html::of("<p class=\"bad\">NaN or infinity is in {}.</p>\n",
                       sketch::first_few(with_non_finite_, most_warned_of,
                                         [this](std::size_t i) { return warned_of_[i]; }));
    }
    if (!is_drawn_) return whole += all_;
    return whole += Html::of(
               "<table class=\"tensors\"><thead><tr><th>Name</th><th>Shape</th><th "
               "class=\"number\">Least</th><th>Histogram</th><th>Greatest</th>"
               "<th class=\"number\">Mean</th><th class=\"number\">Not "
               "finite</th></tr></thead><tbody>\n{}</tbody></table>\n",
               all_);
  }

 private:
  void add_row(const std::string& name, const TensorRef& tensor, const Statistics* known) {
    Html cells(R"(<td colspan="4"></td>)");
    if (known != nullptr && known->finite > 0) {
      cells = Html::of(
          R"(<td class="number">{:.4g}</td><td>{}</td><td class="short">{:.4g}</td><td class="number">{:.4g}</td>)",
          known->lowest, draw_histogram(*known), known->highest, known->mean);
    }
    const std::string non_finite =
        known != nullptr && known->non_finite > 0 ? std::to_string(known->non_finite) : "";
    all_ += Html::of(
        "<tr><td class=\"long\">{}</td><td class=\"short faint\">{}</td>{}<td class=\"number "
        "bad\">{}</td></tr>\n",
        name, tensor.text(), cells, non_finite);
  }

  void end_group() {
    all_ += Html::of(
        "<details><summary>{} <span class=\"faint\">to</span> {} <span "
        "class=\"faint\">({})</span></summary><pre>{}</pre></details>\n",
        first_name_, last_name_, std::exchange(in_group_, 0), std::exchange(lines_, Html()));
  }

  bool is_drawn_;
  bool may_have_probes_;
  Html all_;
  std::size_t with_non_finite_ = 0;
  std::vector<std::string> warned_of_;
  // The group that is being filled.
  Html lines_;
  std::size_t in_group_ = 0;
  std::string first_name_;
  std::string last_name_;
};

}  // namespace

Html draw_tensors(const Contents& contents) {
  TensorList list(contents);
  visit_statistics(contents,
                   [&](const std::string& path, const TensorRef& tensor,
                       const std::optional<Statistics>& statistics) { list.add(path, tensor, statistics); });
  return std::move(list).finish();
}

}  // namespace modelkeep::page
