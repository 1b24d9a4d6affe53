// Turns a model's nested parts into one diagram: a box for each step that does some work, and one for each
// choice of columns.

#include <algorithm>
#include <utility>

#include "api/page/figures.h"
#include "core/text.h"

namespace modelkeep::page {
namespace {

using sketch::Diagram;
using sketch::Sketch;
/// The boxes whose outputs go on. None stands for the model's inputs.
using Ends = std::vector<std::size_t>;

class Flow {
 public:
  explicit Flow(const Sketch& whole) : whole_(whole) {}

  Diagram draw() && {
    const Ends ends = add(whole_, {});
    if (is_cut_) {
      diagram_.add({Diagram::Role::omission, "the rest is not drawn", "", {diagram_.boxes.size() - 1}});
    } else if (ends.size() == 1 && !diagram_.boxes[ends.front()].from.empty()) {
      diagram_.boxes[ends.front()].role = Diagram::Role::answer;
    } else {
      diagram_.add({Diagram::Role::answer, "output", width_text(whole_.outputs), ends});
    }
    return std::move(diagram_);
  }

 private:
  static std::string width_text(const sketch::Features& columns) {
    return columns.width() ? counted(*columns.width(), "column") : "";
  }

  std::size_t add_columns(const sketch::Features& columns, Ends from) {
    constexpr std::size_t names_shown = 3;
    const std::string names = sketch::first_few(columns.width().value_or(0), names_shown,
                                                [&](std::size_t i) { return columns[i].name; });
    return diagram_.add(
        {Diagram::Role::input, names.empty() ? "inputs" : names, width_text(columns), std::move(from)});
  }

  Ends or_all_inputs(Ends from) {
    if (!from.empty()) return from;
    if (!all_inputs_) all_inputs_ = add_columns(whole_.inputs, {});
    return {*all_inputs_};
  }

  Ends add(const Sketch& step, Ends from) {
    is_cut_ = is_cut_ || diagram_.boxes.size() >= Diagram::max_boxes;
    if (is_cut_) return from;
    if (step.only_selects && (step.chooses_inputs || from.empty()))
      return {add_columns(step.outputs, std::move(from))};
    if (step.chooses_inputs) from = {add_columns(step.inputs, std::move(from))};
    if (step.parts.empty()) {
      const std::string detail = step.only_selects     ? width_text(step.outputs)
                                 : step.detail.empty() ? step.estimator
                                                       : step.detail;
      return {diagram_.add({Diagram::Role::step, step.title, detail, or_all_inputs(std::move(from))})};
    }
    if (step.is_side_by_side) return add_branches(step.parts, from);
    for (const Sketch& part : step.parts) from = add(part, std::move(from));
    return from;
  }

  Ends add_branches(const std::vector<Sketch>& parts, const Ends& from) {
    constexpr std::size_t most = 8;
    const std::size_t shown = parts.size() <= most ? parts.size() : most / 2;
    Ends ends;
    for (std::size_t i = 0; i < shown; ++i) {
      for (const std::size_t end : add(parts[i], from)) ends.push_back(end);
    }
    if (shown < parts.size() && !is_cut_) {
      const Ends source = parts.back().chooses_inputs ? from : or_all_inputs(from);
      ends.push_back(diagram_.add(
          {Diagram::Role::omission, fmt::format("and {} more", parts.size() - shown), "", source}));
    }
    return ends;
  }

  const Sketch& whole_;
  Diagram diagram_;
  std::optional<std::size_t> all_inputs_;
  bool is_cut_ = false;
};

}  // namespace

Diagram flow_of(const Sketch& model) { return model.parts.empty() ? Diagram() : Flow(model).draw(); }

}  // namespace modelkeep::page
