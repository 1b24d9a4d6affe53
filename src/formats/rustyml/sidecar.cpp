#include "formats/rustyml/sidecar.h"

#include <fmt/core.h>

#include <system_error>

#include "core/text.h"
#include "core/trim.h"
#include "io/atomic_file.h"
#include "io/companion_file.h"
#include "io/paths.h"
#include "modelkeep/error.h"

namespace modelkeep::rustyml {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "rustyml-";
constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view separators = "/;:,|+-_";
constexpr std::size_t max_tag_bytes = 4000;

struct Sidecar {
  std::string release;
  /// Kept so that an update changes only the release.
  std::string separator = " ";
  std::string tag = {};
};

/// A symlink that has no sidecar of its own shares that of the file it leads to.
fs::path sidecar_path(const fs::path& model) {
  const fs::path own = model.native() + ".version";
  const LinkTarget target = follow_links(model);
  if (target.path == model || target.is_open_file || has_companion(own)) return own;
  const fs::path shared = target.path.native() + ".version";
  return has_companion(shared) ? shared : own;
}

/// Empty if the file is absent or holds something else.
std::optional<Sidecar> parse_sidecar(const std::optional<std::string>& content) {
  if (!content || content->size() > max_companion_bytes) return std::nullopt;
  std::string_view text = trimmed(*content, blanks);
  if (!text.starts_with(prefix)) return std::nullopt;
  text.remove_prefix(prefix.size());

  Sidecar sidecar{std::string(text.substr(0, text.find_first_not_of("0123456789.")))};
  text.remove_prefix(sidecar.release.size());
  if (sidecar.release.empty()) return std::nullopt;
  if (text.empty()) return sidecar;
  if (blanks.find(text[0]) == std::string_view::npos && separators.find(text[0]) == std::string_view::npos) {
    return std::nullopt;
  }
  sidecar.tag = trimmed(text.substr(1), blanks);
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

void check_tag_to_save(const std::string& tag) {
  if (tag.size() <= max_tag_bytes && trimmed(tag, blanks) == tag) return;
  const std::string expected = fmt::format("at most {} bytes with no blank at either end", max_tag_bytes);
  throw InvalidInput(expected_found(expected, in_quotes(tag)), {.field = "tag"});
}

/// A file of the sidecar's name may be something of the user's, which only an explicit option replaces.
void refuse_other_file(const fs::path& sidecar, const SaveOptions& options) {
  std::error_code unreadable;
  if (!fs::exists(sidecar, unreadable)) return;
  if (!fs::is_regular_file(sidecar, unreadable) || !is_replaceable(sidecar)) {
    throw InvalidInput(
        fmt::format("{} is in the sidecar's place and is not a file; move it away", sidecar.string()));
  }
  if (!options.sidecar && !parse_sidecar(stored_companion(sidecar))) {
    throw InvalidInput(
        fmt::format("{} is not a RustyML sidecar; move it away, or replace it with the `sidecar` option "
                    "(--sidecar in the command)",
                    sidecar.string()));
  }
}

std::string sidecar_text(Release release, const SaveOptions& options, const Sidecar& previous) {
  const std::string tag = options.tag.value_or(previous.tag);
  const std::string separator = options.tag ? " " : previous.separator;
  std::string text = fmt::format("{}{}{}{}", prefix, release.text(), tag.empty() ? "" : separator, tag);
  if (text.size() > max_companion_bytes)
    throw InvalidInput("the sidecar's tag is too long", {.field = "tag"});
  return text;
}

}  // namespace

std::optional<StatedRelease> stated_release(const Source& source, const LoadOptions& options) {
  const fs::path path = source.path() ? sidecar_path(*source.path()) : fs::path();
  const bool needed = source.path() && (options.version.empty() || options.tag);
  const std::optional<std::string> content = needed ? read_companion(source, path) : std::nullopt;
  const std::optional<Sidecar> sidecar = parse_sidecar(content);
  if (options.tag) check_tag(sidecar, path.string(), *options.tag);
  if (!options.version.empty()) return StatedRelease{parse_release(options.version)};
  if (!content) return std::nullopt;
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

void save_with_sidecar(Release release, const SaveOptions& options, const fs::path& path,
                       FunctionRef<void(ByteSink&)> produce) {
  refuse_url(path);
  if (options.tag) check_tag_to_save(*options.tag);
  const bool asked = options.sidecar || options.tag;
  const bool is_file = is_replaceable(path);
  if (asked && !is_file)
    throw InvalidInput(
        "a sidecar lies beside a regular file, which a pipe, device, descriptor or folder is not");
  const fs::path sidecar = sidecar_path(path);
  if (!asked && (!is_file || !has_companion(sidecar)))
    return write_atomically(path, options.durable, produce);

  refuse_other_file(sidecar, options);
  write_with_companion(path, sidecar, options.durable, produce,
                       [&](const std::optional<std::string>& previous) {
                         return sidecar_text(release, options, parse_sidecar(previous).value_or(Sidecar{}));
                       });
}

}  // namespace modelkeep::rustyml
