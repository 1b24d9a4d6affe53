// The read-only Format of the classical models of RustyML 0.8 to 0.12. upgrades.h explains how they are read.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/error_place.h"
#include "core/text.h"
#include "formats/format.h"
#include "formats/rustyml/knn_label_type.h"
#include "formats/rustyml/recognition.h"
#include "formats/rustyml/sidecar.h"
#include "formats/rustyml_json/serde_json.h"
#include "formats/rustyml_json/upgrades.h"

namespace modelkeep {
namespace rustyml {
namespace {

/// These releases accepted some settings that later ones refuse, such as a tolerance of 0.
bool only_describes_the_fit(const Member& member, const Value& value) {
  const bool is_number = value.type() == ValueType::number || value.type() == ValueType::unsigned_integer;
  return is_number && !member.learned && member.field.empty();
}

void check_member(const Member& member, Upgrade& file, Extents& extents) {
  if (!file.members.contains(member.name)) throw InvalidInput("the key is missing");
  Value value = member.wire->from_json(file.members.at(member.name));
  if (member.learned && value.is_null() == file.decoding.fitted) {
    if (file.decoding.fitted)
      throw InvalidInput("expected a value, found null, which is also how RustyML writes NaN and infinity");
    file.decoding.after_failed_fit = true;
    value = {};
  }
  if (!only_describes_the_fit(member, value)) member.wire->check(value, extents);
  file.members.set(std::string(member.name), std::move(value));
}

Parsed make_model(Upgrade& file) {
  const std::vector<SavedType>& types = types_of(oldest_postcard_release);
  const auto type = std::ranges::find(types, file.decoding.type, &SavedType::name);
  const Release release = file.decoding.release;
  if (type == types.end()) {
    // A TSNE embeds only the rows that it is fitted on, so its file holds nothing but settings.
    const Record origin{{"format", "rustyml"}, {"version", release.text()}, {"type", file.decoding.type}};
    return {Model("record", {{"training", file.members}, {"origin", origin}}),
            file.decoding.type,
            release,
            {"a TSNE of RustyML is saved as its settings alone, so it opens as a record, which cannot run"}};
  }
  Extents extents;
  for (const Member& member : type->members) {
    try {
      check_member(member, file, extents);
    } catch (Error& error) {
      nest_field(error, member.name);
      throw;
    }
  }
  for (const Field& field : file.members) {
    if (std::ranges::count(type->members, field.name, &Member::name) == 0)
      throw InvalidInput("no release has this key", {.field = field.name});
  }
  return assemble_model(*type, file.members, std::move(file.decoding));
}

/// Runs a step of the reading. What goes wrong in it is the file's fault, unless it is one of modelkeep's
/// limits.
template <class Step>
auto blaming_the_file(std::string_view type, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    if (error.category() == ErrorCategory::cancelled || error.category() == ErrorCategory::unsupported_format)
      throw;
    throw CorruptFile(fmt::format("{} (read as a {} of RustyML {} to {})", error.problem(), type,
                                  oldest_release.text(), newest_json_release.text()),
                      error.place());
  }
}

Decoded decode_json(const Source& source, const LoadOptions& options) {
  Record members = read_serde_json(source);
  const JsonModelType* type = json_type_of(members);
  if (type == nullptr) throw UnsupportedFormat("this is JSON, but not a model that RustyML saved");
  const std::string name(type->name);
  const std::string wanted = ascii_lower(options.type);
  const bool states_labels = name == "KNN" && wanted.starts_with("knn:");
  if (!wanted.empty() && wanted != ascii_lower(name) && !states_labels)
    throw StructureMismatch(expected_found(in_quotes(options.type), "a " + name), {.field = "type"});

  const std::optional<StatedRelease> stated = stated_release(source, options);
  const Value* learned = members.find(type->fitted_key);
  const Decoding start{.release = stated ? stated->release : newest_json_release,
                       .release_stated = stated.has_value(),
                       .fitted = learned != nullptr && !learned->is_null(),
                       .type = name};
  Upgrade file{std::move(members), start};
  blaming_the_file(name, [&] { type->upgrade(file); });
  if (file.newest < file.oldest)
    throw CorruptFile(fmt::format("this {} mixes the keys of several releases", name));
  if (stated && (stated->release < file.oldest || stated->release > file.newest))
    refuse_stated_release(*stated, file.newest);
  if (!stated && file.releases_answer_differently) {
    throw StructureMismatch(
        fmt::format("this {} fits RustyML {} and {}, in which it answers differently; say which with {}",
                    name, file.oldest.text(), file.newest.text(), how_to_state("RELEASE")));
  }
  if (!stated) file.decoding.release = file.newest;
  // Whatever else is open about the release, no answer depends on it.
  file.decoding.release_stated = true;

  Parsed parsed = blaming_the_file(name, [&] { return make_model(file); });
  if (states_labels) parsed.model = with_label_type(parsed.model, options.type).value_or(parsed.model);
  parsed.type = origin_text(parsed.model, "type");
  return announce(std::move(parsed), source);
}

}  // namespace
}  // namespace rustyml

Format rustyml_json_format() {
  const auto match = [](const Source& source) {
    return rustyml::is_first_key_of_a_model(rustyml::first_json_key(source)) ? Match::likely : Match::no;
  };
  return {.name = "rustyml",
          .match = match,
          .decode = rustyml::decode_json,
          .checks_stated_options_of = "RustyML"};
}

}  // namespace modelkeep
