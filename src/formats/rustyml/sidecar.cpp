#include "formats/rustyml/sidecar.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "core/text.h"
#include "io/atomic_file.h"
#include "modelkeep/error.h"

namespace modelkeep::rustyml {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "rustyml-";
constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view separators = "/;:,|+-_";
constexpr std::size_t max_sidecar_bytes = 4096;
constexpr std::size_t max_tag_bytes = 4000;

struct Sidecar {
  std::string release;
  /// Kept so that an update changes only the release.
  std::string separator = " ";
  std::string tag = {};
};

fs::path sidecar_path(fs::path model) { return model += ".version"; }

bool is_present(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Empty if the file is something else.
std::optional<Sidecar> read_sidecar(const fs::path& path) {
  std::error_code unreadable;
  if (!fs::is_regular_file(path, unreadable)) return std::nullopt;
  const Source source = Source::open(path);
  if (source.size() > max_sidecar_bytes) return std::nullopt;
  std::string_view text = trimmed(text_of(source.bytes()));
  if (!text.starts_with(prefix)) return std::nullopt;
  text.remove_prefix(prefix.size());

  Sidecar sidecar{std::string(text.substr(0, text.find_first_not_of("0123456789.")))};
  text.remove_prefix(sidecar.release.size());
  if (sidecar.release.empty()) return std::nullopt;
  if (text.empty()) return sidecar;
  if (blanks.find(text[0]) == std::string_view::npos && separators.find(text[0]) == std::string_view::npos) {
    return std::nullopt;
  }
  sidecar.tag = trimmed(text.substr(1));
  if (!sidecar.tag.empty()) sidecar.separator = text.substr(0, text.size() - sidecar.tag.size());
  return sidecar;
}

void check_tag(const std::optional<Sidecar>& sidecar, const std::string& name, const std::string& expected) {
  const std::string found = sidecar ? sidecar->tag : "";
  if (found == expected) return;
  const std::string held = found.empty() ? "none" : in_quotes(found);
  throw StructureMismatch(
      fmt::format("expected the schema tag {} in {}, found {}; to open the model anyway, expect no tag "
                  "(leave out --expect-tag, the `tag` option of load)",
                  in_quotes(expected), name.empty() ? "a sidecar" : name, held));
}

Release release_in(const std::optional<Sidecar>& sidecar, const std::string& name) {
  const std::string remedy = "correct or delete it, or override it with " + how_to_state("RELEASE");
  if (!sidecar)
    throw StructureMismatch(
        fmt::format("the sidecar {} does not hold text such as \"rustyml-0.14\"; {}", name, remedy));
  try {
    return parse_release(sidecar->release);
  } catch (const UnsupportedFormat& error) {
    throw StructureMismatch(fmt::format("the sidecar {}: {}; {}", name, error.problem(), remedy));
  }
}

}  // namespace

std::optional<StatedRelease> stated_release(const Source& source, const LoadOptions& options) {
  const fs::path path = source.path() ? sidecar_path(*source.path()) : fs::path();
  const bool consulted = (options.version.empty() || options.tag) && is_present(path);
  const std::optional<Sidecar> sidecar = consulted ? read_sidecar(path) : std::nullopt;
  if (options.tag) check_tag(sidecar, path.string(), *options.tag);
  if (!options.version.empty()) return StatedRelease{parse_release(options.version)};
  if (!consulted) return std::nullopt;
  return StatedRelease{release_in(sidecar, path.string()), path.string()};
}

void refuse_stated_release(const StatedRelease& stated, Release found) {
  if (stated.sidecar.empty()) {
    throw StructureMismatch(
        fmt::format("expected a file of RustyML {}, found the layout of {}; state no release, or use {}",
                    stated.release.text(), found.text(), how_to_state(found.text())));
  }
  throw StructureMismatch(
      fmt::format("the sidecar {} says RustyML {}, but the file has the layout of {}; correct or delete "
                  "it, or override it with {}",
                  stated.sidecar, stated.release.text(), found.text(), how_to_state(found.text())));
}

void check_sidecar_before_save(const Model& /*model*/, const SaveOptions& options, const fs::path& path) {
  if (options.tag && (options.tag->size() > max_tag_bytes || trimmed(*options.tag) != *options.tag)) {
    const std::string expected = fmt::format("at most {} bytes with no blank at either end", max_tag_bytes);
    throw InvalidInput(expected_found(expected, in_quotes(*options.tag)), {.field = "tag"});
  }
  const fs::path sidecar = sidecar_path(path);
  if (!is_present(sidecar) || read_sidecar(sidecar)) return;
  std::error_code unreadable;
  if (!fs::is_regular_file(sidecar, unreadable)) {
    throw InvalidInput(
        fmt::format("{} is in the sidecar's place and is not a file; move it away", sidecar.string()));
  }
  if (!options.sidecar) {
    throw InvalidInput(
        fmt::format("{} is not a RustyML sidecar; move it away, or replace it with --sidecar (the `sidecar` "
                    "option of save)",
                    sidecar.string()));
  }
}

void update_sidecar(Release release, const SaveOptions& options, const fs::path& path) {
  const fs::path target = sidecar_path(path);
  if (!options.sidecar && !options.tag && !is_present(target)) return;
  const Sidecar previous = read_sidecar(target).value_or(Sidecar{});
  const std::string tag = options.tag.value_or(previous.tag);
  const std::string separator = options.tag ? " " : previous.separator;
  const std::string text = fmt::format("{}{}{}{}", prefix, release.text(), tag.empty() ? "" : separator, tag);
  try {
    write_atomically(target, options.durable, [&](ByteSink& sink) { sink.write_text(text); });
  } catch (const IoError& error) {
    throw IoError("the model is saved, but its sidecar is not", error.code(), target.string());
  }
}

}  // namespace modelkeep::rustyml
