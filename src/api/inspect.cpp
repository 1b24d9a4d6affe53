#include "modelkeep/inspect.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/field_views.h"
#include "api/open.h"
#include "api/page/model_page.h"
#include "api/summary/wording.h"
#include "core/saved_state.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/model_folder.h"
#include "io/json_writer.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"
#include "models/kind.h"
#include "models/tree/rounds.h"

namespace modelkeep {
namespace {

using summary::Fact;
using summary::or_null;

/// Up to this size, reading and checking everything takes no time that anyone would notice.
constexpr std::size_t always_read_bytes = std::size_t{32} << 20U;

/// What is known of a file before its fields are drawn.
struct Overview : OpenedContents {
  Totals totals;
  Detail detail;
};

std::string_view checksum_state(const Overview& found) {
  if (!found.facts.has_checksum) return "none";
  return found.detail == Detail::shapes ? "header verified" : "verified";
}

Record with_file_facts(Record record, const Source& source, const Overview& found) {
  const Model& model = found.contents.outline();
  const Totals& totals = found.totals;
  const std::vector<std::string> methods = model.methods();
  const Record facts{
      {"file", source.name()},
      {"file_bytes", source.size()},
      {"format", found.format},
      {"version", found.facts.version.empty() ? Value() : Value(found.facts.version)},
      {"type", found.facts.type},
      {"kind", model.kind()},
      {"checksum", checksum_state(found)},
      {"methods", List(methods.begin(), methods.end())},
      {"input_width", or_null(model.inputs().width)},
      {"tensors", Record{{"count", totals.tensors}, {"values", totals.values}, {"bytes", totals.bytes}}}};
  for (const Field& fact : facts) record.set(fact.name, fact.value);
  if (found.facts.checkpoint)
    record.set("checkpoint", Record{{"step", found.facts.checkpoint->step},
                                    {"metric", or_null(found.facts.checkpoint->metric)}});
  if (const std::optional<BoostingRounds> rounds = rounds_of(model))
    record.set("rounds",
               Record{{"used", rounds->used}, {"stored", rounds->stored}, {"best", or_null(rounds->best)}});
  if (const std::vector<std::string>& names = found.facts.not_run; !names.empty())
    record.set("not_run", List(names.begin(), names.end()));
  record.set("fields", field_summaries(found.contents, found.detail));
  return record;
}

std::string rounds_text(const BoostingRounds& rounds) {
  const std::string used = rounds.used == rounds.stored
                               ? fmt::format("all {}", rounds.stored)
                               : fmt::format("the first {} of {}", rounds.used, rounds.stored);
  return rounds.best ? fmt::format("{}; the best is round {}", used, *rounds.best) : used;
}

std::vector<Fact> file_facts(const Source& source, const Overview& found) {
  const Model& model = found.contents.outline();
  const FileFacts& facts = found.facts;
  const bool partly = facts.has_checksum && found.detail == Detail::shapes;
  std::vector<Fact> lines = {
      {"file", fmt::format("{} ({})", source.name(), size_text(source.size()))},
      {"format", facts.version.empty() ? std::string(found.format)
                                       : fmt::format("{}, version {}", found.format, facts.version)},
      {"kind", facts.type == model.kind() ? model.kind() : fmt::format("{} ({})", model.kind(), facts.type)},
      {"checksum",
       fmt::format("{}{}", checksum_state(found), partly ? "; `modelkeep verify` checks the data too" : "")}};
  if (facts.checkpoint) {
    const std::string metric =
        facts.checkpoint->metric ? fmt::format(", metric {}", *facts.checkpoint->metric) : "";
    lines.push_back({"checkpoint", fmt::format("step {}{}", facts.checkpoint->step, metric)});
  }
  for (const std::string& name : facts.not_run)
    lines.push_back({&name == facts.not_run.data() ? "not run" : "", name});
  if (const std::optional<BoostingRounds> rounds = rounds_of(model))
    lines.push_back({"rounds", rounds_text(*rounds)});
  const std::string& cannot_run = ModelAccess::signature(model).cannot_run;
  lines.push_back({"methods", cannot_run.empty() ? listing(model.methods(), "and") : "none: " + cannot_run});
  const Totals& totals = found.totals;
  lines.push_back({"tensors", fmt::format("{} ({}, {})", totals.tensors, counted(totals.values, "value"),
                                          size_text(totals.bytes))});
  return lines;
}

Overview open_overview(const Source& source, const InspectOptions& options) {
  const bool reads_all = options.stats || options.html;
  Overview found{
      open_contents(source, options.load), {}, reads_all ? Detail::statistics : Detail::small_values};
  found.totals = totals_of(found.contents);
  if (const Model& outline = found.contents.outline(); has_users_fields(outline.kind())) {
    found.contents = found.contents.with(
        Model(outline.kind(), saved_state::shown_fields(outline.fields())).with_notes(outline.notes()));
  }
  if (const TensorReader* reader = found.contents.reader(); reader != nullptr && !reads_all) {
    if (std::max<std::uint64_t>(source.size(), found.totals.bytes) <= always_read_bytes) {
      reader->check();
    } else {
      found.detail = Detail::shapes;
    }
  }
  return found;
}

std::string describe_source(const Source& source, const InspectOptions& options) {
  const Overview found = open_overview(source, options);
  const summary::Summary summary(found.contents.outline());
  if (options.json) return to_json(with_file_facts(summary.record(), source, found));
  if (options.html)
    return page::model_page(source.name(), summary, found.contents, file_facts(source, found));
  std::string text = summary::summary_text(summary) + '\n';
  for (const Fact& fact : file_facts(source, found)) text += summary::fact_line(fact);
  return text + "fields\n" + field_tree(found.contents, found.detail);
}

}  // namespace

std::string inspect(const std::filesystem::path& path, const InspectOptions& options) {
  if (options.json && options.html) throw InvalidInput("a description is either JSON or HTML, not both");
  const WorkScope scope(options.load.work);
  return with_source(path, [&](const Source& source) { return describe_source(source, options); });
}

Record summarize(const Model& model) { return summary::Summary(model).record(); }

std::string summary_html(const Model& model) { return page::summary_fragment(summary::Summary(model)); }

std::string to_json(const Value& value) {
  MemorySink sink;
  write_json(value, sink);
  return std::string(text_of(std::move(sink).take()));
}

}  // namespace modelkeep
