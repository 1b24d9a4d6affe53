#include "api/page/model_page.h"

#include <algorithm>

#include "api/field_views.h"
#include "api/page/figures.h"
#include "core/text.h"

namespace modelkeep::page {
namespace {

using summary::Fact;
using summary::Wording;

Html facts_table(const std::vector<Fact>& facts) {
  Html rows;
  for (const Fact& fact : facts) {
    Html lines;
    for (const std::string& line : summary::lines_of(fact.text))
      lines += lines.empty() ? Html::of("{}", line) : Html::of("<br>{}", line);
    rows += Html::of("<tr><th>{}</th><td class=\"long\">{}</td></tr>\n", fact.label, lines);
  }
  return rows.empty() ? rows : Html::of("<table class=\"facts\">\n{}</table>\n", rows);
}

Html inputs_table(const Wording& wording) {
  if (wording.inputs.empty()) return {};
  const auto any_has = [&](std::string summary::InputLine::* cell) {
    return !std::ranges::all_of(wording.inputs, &std::string::empty, cell);
  };
  Html rows;
  for (const summary::InputLine& line : wording.inputs) {
    const Html missing = line.missing.empty()
                             ? Html()
                             : Html::of(R"(<span class="pill {}">{}</span>)",
                                        line.missing == "required" ? "" : "good", line.missing);
    rows += Html::of(
        "<tr><td class=\"long\">{}</td><td class=\"short faint\">{}</td><td>{}</td><td "
        "class=\"long\">{}</td></tr>\n",
        line.name, line.type, missing, line.values);
  }
  if (wording.more_inputs > 0)
    rows += Html::of("<tr><td colspan=\"4\" class=\"faint\">and {} more</td></tr>\n", wording.more_inputs);
  return Html::of(
      "<table><thead><tr><th>Name</th><th>Type</th><th>{}</th><th>{}</th></tr></thead><tbody>\n{}</tbody></"
      "table>\n",
      any_has(&summary::InputLine::missing) ? "Gaps" : "",
      any_has(&summary::InputLine::values) ? "Values" : "", rows);
}

Html about_table(const Wording& wording) {
  std::vector<Fact> facts = wording.facts;
  facts.insert(facts.end(), wording.notes.begin(), wording.notes.end());
  return facts_table(facts);
}

/// The figures of the first few steps that have any, from the one that gives the answer backwards.
Html step_figures(const sketch::Sketch& whole) {
  constexpr std::size_t most = 4;
  const sketch::Sketch& last = whole.last_step();
  std::vector<const sketch::Sketch*> steps;
  const auto consider = [&](const sketch::Sketch& step) {
    if (step.figures && steps.size() < most && std::ranges::count(steps, &step) == 0) steps.push_back(&step);
  };
  last.for_each_step(consider);
  whole.for_each_step(consider);
  Html sections;
  std::size_t number = 0;
  for (const sketch::Sketch* step : steps) {
    const sketch::Figures figures = step->figures();
    number += step == &last ? 0 : 1;
    const std::string whose = step == &last ? "" : fmt::format(" · part {}, {}", number, step->title);
    sections += section(figures.bars_title + whose, draw_bars(figures.bars));
    sections += section(figures.diagram_title + whose, draw_diagram(figures.diagram));
  }
  return sections;
}

/// The settings are in the field tree. All of a long one would repeat the list of tensors.
Html folded_fields(const Contents& contents) {
  constexpr std::size_t max_bytes = std::size_t{1} << 18U;
  const std::string tree =
      field_tree(contents, contents.reader() != nullptr ? Detail::shapes : Detail::small_values);
  Html lines;
  for (const std::string& line : summary::lines_of(sketch::clipped(tree, max_bytes)))
    lines += Html::of("{}\n", line);
  return Html::of("<details><summary>Fields</summary><pre>{}</pre></details>\n", lines);
}

}  // namespace

std::string model_page(std::string_view file, const summary::Summary& summary, const Contents& contents,
                       const std::vector<Fact>& file_facts) {
  const Wording wording = summary::put_in_words(summary, /*max_lines=*/60, /*max_items=*/20);
  Html body = Html::of("<div class=\"faint\">{}</div>\n<h1>{}</h1>\n<div class=\"beside\">\n{}{}</div>\n",
                       file, summary.description(), section("Inputs", inputs_table(wording)),
                       section("About", about_table(wording)));
  body += section("Steps", draw_diagram(flow_of(summary.sketch())));
  body += step_figures(summary.sketch());
  body += section("File", facts_table(file_facts) += folded_fields(contents));
  body += section("Tensors", draw_tensors(contents));
  return document(file, body);
}

std::string summary_fragment(const summary::Summary& summary) {
  const Wording wording = summary::put_in_words(summary, /*max_lines=*/20, /*max_items=*/8);
  // A notebook has its own look, and only its alignment is changed. The other two classes keep MathJax from
  // taking dollar signs in a name for a formula.
  constexpr Html::Literal style =
      "<style>div.modelkeep table th, div.modelkeep table td { text-align: left; } div.modelkeep table { "
      "margin: 8px 0; }</style>\n";
  Wording with_methods = wording;
  if (const std::vector<std::string> methods = summary.model().methods(); !methods.empty())
    with_methods.facts.push_back({"methods", listing(methods, "and")});
  return Html::of("<div class=\"modelkeep tex2jax_ignore mathjax_ignore\">\n{}<b>{}</b>\n{}{}</div>\n",
                  Html(style), summary.description(), inputs_table(wording), about_table(with_methods))
      .take();
}

}  // namespace modelkeep::page
