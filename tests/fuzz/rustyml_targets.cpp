#include "fuzz/rustyml_targets.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>

#include "core/text.h"
#include "core/trim.h"
#include "formats/rustyml/saved_type.h"
#include "formats/rustyml/sidecar_text.h"
#include "fuzz/exercise.h"
#include "fuzz/model_targets.h"
#include "io/checksum.h"
#include "io/hex.h"
#include "support/files.h"

namespace modelkeep::fuzz {
namespace {

bool is_read_only(const Model& model) {
  const std::optional<rustyml::Release> release = rustyml::release_of_origin(model);
  return release && (*release <= rustyml::newest_json_release ||
                     (release->is_before_0_14() && model.kind() == "network_weights"));
}

/// For the files of old RustyML releases, which cannot be written again.
void migrate(const Model& model) {
  require(load(save_to_bytes(model)).fields() == model.fields(), "the portable file keeps every field");
  Bytes migrated;
  if (attempt([&] { migrated = save_to_bytes(model, {.format = "rustyml"}); })) {
    const LoadOptions options{.format = "rustyml", .version = "0.17", .type = origin_text(model, "type")};
    require(try_load(migrated, options).has_value(), "a migrated file opens");
  }
  exercise(model);
}

std::optional<Model> run_with_type(Input input, const char* type) {
  std::optional<Model> model = try_load(input, {.format = "rustyml", .type = type});
  if (model) is_read_only(*model) ? migrate(*model) : run_native(input, *model, "rustyml");
  return model;
}

std::string checksum_line(std::string_view text) { return to_hex64(checksum_of(bytes_of(text))) + '\n'; }

}  // namespace

bool parse_rustyml_type(Input input) {
  const Titled titled(input);
  const std::string_view type = titled.title.substr(0, titled.title.find(' '));
  const std::string_view name = type.substr(0, type.find(':'));
  return attempt([&] {
    const rustyml::Release release = rustyml::parse_release(titled.title.substr(titled.title.rfind(' ') + 1));
    const std::vector<rustyml::SavedType>& types = rustyml::types_of(release);
    const auto found = std::ranges::find(types, name, &rustyml::SavedType::name);
    if (found == types.end() || release <= rustyml::newest_json_release) throw InvalidInput("no such type");
    const std::string labels(name == type ? "" : type.substr(name.size() + 1));
    rustyml::Attempt reading{ByteReader(titled.rest), {}, labels, one_of(input, {false, false, false, true})};
    return rustyml::read_model(*found, reading, release, true);
  });
}

bool parse_rustyml_json(Input input) {
  const Format networks = rustyml_json_network_format();
  const bool is_network = networks.match(Source(input, "")) != Match::no;
  return decodes(is_network ? networks : rustyml_json_format(), input,
                 {.version = one_of(input, {"", "", "", "", "0.8", "0.10", "0.11", "0.12"})});
}

bool parse_sidecar_text(Input input) {
  const std::optional<rustyml::Sidecar> sidecar = rustyml::parse_sidecar(std::string(text_of(input)));
  if (!sidecar) return false;
  const std::string text =
      std::string(rustyml::sidecar_prefix) + sidecar->release + sidecar->separator + sidecar->tag;
  require(sidecar->tag.empty() || text == trimmed(text_of(input), rustyml::sidecar_blanks),
          "a sidecar's parts are all of its text");
  return attempt([&] { return rustyml::parse_release(sidecar->release); });
}

void run_rustyml(Input input) {
  run_with_type(input, "");
  run_with_type(input, one_of(input, {"KNN:i32", "KNN:char", "KNN:Option<i8>", "KNN:Option<String>"}));
}

void run_rustyml_json(Input input) {
  for (const LoadOptions& options :
       {LoadOptions{}, LoadOptions{.version = "0.11"}, LoadOptions{.type = "KNN:i16"}}) {
    const std::optional<Model> model = try_load(input, options);
    if (model && is_read_only(*model)) migrate(*model);
  }
}

void run_rustyml_network(Input input) {
  const std::optional<Model> model = run_with_type(input, "");
  if (!model) return;
  for (const char* release : {"0.14", "0.16", "0.17"}) {
    Bytes converted;
    if (!attempt([&] { converted = save_to_bytes(*model, {.format = "rustyml", .version = release}); }))
      continue;
    require(model->kind() != "network_weights" || try_load(converted, {}), "a converted network opens");
  }
}

void run_sidecar(Input input) {
  static const testing::ScratchFolder folder;
  static const std::string content = testing::read_text(testing::fixture_path("rustyml/0.14.0/PCA-0.bin"));
  static const Model model = load(bytes_of(content));
  const std::filesystem::path path = folder / "model.bin";
  const std::filesystem::path sidecar = folder / "model.bin.version";
  testing::write_text(path, content);
  testing::write_bytes(sidecar, input);
  const bool opens = attempt([&] { return load(path); });
  attempt([&] { return load(path, {.tag = "schema"}); });
  if (attempt([&] { save(model, path, {.durable = false}); }))
    require(load(path).fields() == model.fields(), "a save brings the sidecar up to date");

  std::filesystem::remove(sidecar);
  const std::filesystem::path journal = folder / ".model.bin.version.modelkeep-pending";
  const std::string entry = checksum_line(content) + checksum_line("") + std::string(text_of(input));
  testing::write_text(journal, checksum_line(entry) + entry);
  require(attempt([&] { return load(path); }) == opens, "a journal stands for the sidecar that it holds");
  std::filesystem::remove(journal);
}

}  // namespace modelkeep::fuzz
