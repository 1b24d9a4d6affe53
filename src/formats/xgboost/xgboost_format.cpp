// The Formats of XGBoost's files. Its releases have given the same extensions to different formats, so only
// the first bytes decide among JSON, UBJSON and the old binary format. See booster.h for the steps of
// reading.

#include <algorithm>
#include <array>

#include "core/text.h"
#include "formats/format.h"
#include "formats/xgboost/booster.h"
#include "formats/xgboost/from_model.h"
#include "formats/xgboost/spelling.h"
#include "formats/xgboost/ubjson.h"
#include "io/byte_reader.h"

namespace modelkeep {
namespace xgboost {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view format_name = "xgboost";
/// A memory snapshot of 1.0 to 1.5 has this, the length of a model in the old binary format, that model, and
/// the settings of its training as JSON.
constexpr std::string_view snapshot_magic = "CONFIG-offset:";

bool is_xgboost_json(std::string_view head) {
  const std::string_view key = first_key_of_json(head);
  const auto mentions = [head](std::string_view text) { return head.find(text) != std::string_view::npos; };
  return key == "learner" ||
         ((key == "version" || key == "Config" || key == "Model") && mentions("\"learner\""));
}

Match match(const Source& source) {
  const std::string_view head = text_of(source.head());
  // Other files can start with a few of these bytes by chance, so a file that ends inside them is not
  // certain.
  constexpr std::size_t telling_bytes = 2;
  for (const std::string_view start : {"{L\0\0\0\0\0\0\0\7learner"sv, "{L\0\0\0\0\0\0\0\6Config"sv,
                                       "{i\7learner"sv, "{U\7learner"sv, snapshot_magic}) {
    if (head.starts_with(start)) return Match::certain;
    if (head.size() >= telling_bytes && start.starts_with(head)) return Match::likely;
  }
  const bool likely =
      head.starts_with("binf") || is_xgboost_json(head) || starts_like_old_binary(source.head());
  return likely ? Match::likely : Match::no;
}

Booster read_snapshot(std::span<const std::byte> bytes) {
  ByteReader in(bytes);
  in.take("", snapshot_magic.size());
  Booster booster = read_old_binary(in.take("model", in.read<std::uint64_t>("model")));
  // The settings change no answer, but a file that ends inside them is damaged.
  (void)read_json_document(text_of(in.rest()));
  return booster;
}

Booster read_booster(const Source& source, const LoadOptions& options) {
  const std::string_view text = text_of(source.bytes());
  const auto from = [&](const JsonDocument& document) {
    return read_document(document.root(), text.size(), !boosting::asks_for_codes(options.type));
  };
  // The old format starts with a number, whose bytes can look like anything.
  if (starts_like_old_binary(source.head())) return read_old_binary(source.bytes());
  if (!first_key_of_json(text).empty())
    return from(read_json_document(text, JsonReals::f32, options.limits.nesting));
  if (text.starts_with('{')) return from(read_ubjson(source.bytes(), options.limits.nesting));
  return text.starts_with(snapshot_magic) ? read_snapshot(source.bytes()) : read_old_binary(source.bytes());
}

Decoded decode(const Source& source, const LoadOptions& options) {
  Booster booster = read_booster(source, options);
  std::string version = release_text(booster.release);
  return {.model = to_model(std::move(booster)), .version = std::move(version)};
}

/// The version "json" or "ubj" chooses the spelling where no extension does.
void encode(const Model& model, std::string_view spelling, ByteSink& sink) {
  if (spelling != "json" && spelling != "ubj")
    throw UnsupportedFormat(expected_found("json or ubj", in_quotes(spelling)), {.field = "version"});
  (spelling == "json" ? write_as_json : write_as_ubjson)(to_document(model), sink);
}

bool came_from_xgboost(const Model& model) { return origin_text(model, "format") == format_name; }

}  // namespace
}  // namespace xgboost

Format xgboost_format() {
  return {.name = xgboost::format_name,
          .extension = ".ubj",
          .match = xgboost::match,
          .decode = xgboost::decode,
          .apply_type =
              [](const Model& model, std::string_view type) {
                return boosting::apply_type(xgboost::format_name, model, type);
              },
          .suits = xgboost::came_from_xgboost,
          .encode =
              [](const Model& model, const SaveOptions& options, ByteSink& sink) {
                xgboost::encode(model, options.version.empty() ? "ubj" : options.version, sink);
              },
          .encode_json =
              [](const Model& model, const SaveOptions& options, ByteSink& sink) {
                xgboost::encode(model, options.version.empty() ? "json" : options.version, sink);
              },
          .abridges = true};
}

}  // namespace modelkeep
