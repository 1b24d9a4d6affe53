#include "modelkeep/inspect.h"

#include <fmt/core.h>

#include "api/field_views.h"
#include "api/overview.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "io/json_writer.h"
#include "io/leaves.h"
#include "modelkeep/error.h"
#include "models/kind.h"
#include "models/tree/rounds.h"

namespace modelkeep {
namespace {

/// Up to this size, reading and checking everything takes no time that anyone would notice.
constexpr std::size_t always_read_bytes = std::size_t{32} << 20U;

struct Totals {
  std::uint64_t tensors = 0;
  std::uint64_t values = 0;
  std::uint64_t bytes = 0;
};

Totals totals_of(const Record& fields) {
  Totals totals;
  for_each_leaf(fields, [&](const std::string& /*path*/, const Value& leaf) {
    if (leaf.type() != ValueType::tensor) return;
    ++totals.tensors;
    totals.values += leaf.tensor().size();
    totals.bytes += stored_bytes(leaf.tensor());
  });
  return totals;
}

std::string_view checksum_state(const FileOverview& found) {
  if (!found.summary.checksummed) return "none";
  return found.has_values ? "verified" : "header verified";
}

template <class T>
Value or_null(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}

Record as_record(const Source& source, const FileOverview& found, Detail detail) {
  const Model& model = found.model;
  const Totals totals = totals_of(model.fields());
  const std::vector<std::string> methods = model.methods();
  Record record{
      {"file", source.name()},
      {"file_bytes", source.size()},
      {"format", found.summary.format},
      {"version", found.summary.version.empty() ? Value() : Value(found.summary.version)},
      {"type", found.summary.type},
      {"kind", model.kind()},
      {"checksum", checksum_state(found)},
      {"methods", List(methods.begin(), methods.end())},
      {"input_width", or_null(model.inputs().width)},
      {"tensors", Record{{"count", totals.tensors}, {"values", totals.values}, {"bytes", totals.bytes}}}};
  if (found.checkpoint)
    record.set("checkpoint",
               Record{{"step", found.checkpoint->step}, {"metric", or_null(found.checkpoint->metric)}});
  if (const std::optional<BoostingRounds> rounds = rounds_of(model))
    record.set("rounds",
               Record{{"used", rounds->used}, {"stored", rounds->stored}, {"best", or_null(rounds->best)}});
  record.set("fields", field_summaries(model.fields(), detail));
  return record;
}

std::string rounds_text(const BoostingRounds& rounds) {
  const std::string used = rounds.used == rounds.stored
                               ? fmt::format("all {}", rounds.stored)
                               : fmt::format("the first {} of {}", rounds.used, rounds.stored);
  return rounds.best ? fmt::format("{}; the best is round {}", used, *rounds.best) : used;
}

std::string as_text(const Source& source, const FileOverview& found, Detail detail) {
  const Model& model = found.model;
  const Verification& summary = found.summary;
  std::string text;
  const auto line = [&](std::string_view label, std::string_view content) {
    text += fmt::format("{:<11}{}\n", label, printable(content));
  };
  line("file", fmt::format("{} ({})", source.name(), size_text(source.size())));
  line("format", summary.version.empty() ? summary.format
                                         : fmt::format("{}, version {}", summary.format, summary.version));
  line("kind",
       summary.type == model.kind() ? model.kind() : fmt::format("{} ({})", model.kind(), summary.type));
  const bool partly = summary.checksummed && !found.has_values;
  line("checksum",
       fmt::format("{}{}", checksum_state(found), partly ? "; `modelkeep verify` checks the data too" : ""));
  if (found.checkpoint) {
    const std::string metric =
        found.checkpoint->metric ? fmt::format(", metric {}", *found.checkpoint->metric) : "";
    line("checkpoint", fmt::format("step {}{}", found.checkpoint->step, metric));
  }
  if (model.inputs().width) line("inputs", std::to_string(*model.inputs().width));
  if (const std::optional<BoostingRounds> rounds = rounds_of(model)) line("rounds", rounds_text(*rounds));
  const std::string& cannot_run = ModelAccess::signature(model).cannot_run;
  line("methods", cannot_run.empty() ? listing(model.methods(), "and") : "none: " + cannot_run);
  const Totals totals = totals_of(model.fields());
  line("tensors",
       fmt::format("{} ({}, {})", totals.tensors, counted(totals.values, "value"), size_text(totals.bytes)));
  return text + "fields\n" + field_tree(model.fields(), detail);
}

std::string describe_source(const Source& source, const InspectOptions& options) {
  const bool whole = options.stats || source.size() <= always_read_bytes;
  const FileOverview found =
      read_overview(source, options.load, whole ? ReadDepth::values : ReadDepth::header);
  const Detail plain = found.has_values ? Detail::small_values : Detail::shapes;
  const Detail detail = options.stats ? Detail::statistics : plain;
  return options.json ? to_json(as_record(source, found, detail)) : as_text(source, found, detail);
}

}  // namespace

std::string inspect(const std::filesystem::path& path, const InspectOptions& options) {
  const WorkScope scope(options.load.work);
  return with_source(path, [&](const Source& source) { return describe_source(source, options); });
}

std::string to_json(const Value& value) {
  MemorySink sink;
  write_json(value, sink);
  return std::string(text_of(std::move(sink).take()));
}

}  // namespace modelkeep
