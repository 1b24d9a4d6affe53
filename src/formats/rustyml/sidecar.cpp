#include "formats/rustyml/sidecar.h"

#include <fmt/format.h>

#include <system_error>

#include "core/text.h"
#include "core/trim.h"
#include "formats/rustyml/sidecar_text.h"
#include "io/atomic_file.h"
#include "io/companion_file.h"
#include "io/paths.h"
#include "modelkeep/error.h"

namespace modelkeep::rustyml {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_tag_bytes = 4000;

/// The sidecar belongs beside the model's file. A symlink to that file may have one beside it as well.
struct SidecarPlaces {
  fs::path beside_file;
  /// Empty unless the model's path is a symlink.
  fs::path beside_link = {};

  [[nodiscard]] bool link_has_one() const { return !beside_link.empty() && has_companion(beside_link); }
  /// Whether there are two, and neither just leads to the other.
  [[nodiscard]] bool has_two() const {
    std::error_code absent;
    return link_has_one() && has_companion(beside_file) && !fs::equivalent(beside_link, beside_file, absent);
  }
};

SidecarPlaces sidecar_places(const fs::path& model) {
  const fs::path own = model.native() + ".version";
  const LinkTarget target = follow_links(model);
  if (target.path == model || target.is_open_file) return {own};
  return {target.path.native() + ".version", own};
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
  if (tag.size() <= max_tag_bytes && trimmed(tag, sidecar_blanks) == tag) return;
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
  std::string text =
      fmt::format("{}{}{}{}", sidecar_prefix, release.text(), tag.empty() ? "" : separator, tag);
  if (text.size() > max_companion_bytes)
    throw InvalidInput("the sidecar's tag is too long", {.field = "tag"});
  return text;
}

/// One of two sidecars that disagree is out of date, and nothing shows which.
void refuse_disagreement(const Sidecar& of_link, const Source& source, const SidecarPlaces& places,
                         const LoadOptions& options) {
  const std::optional<Sidecar> of_file = parse_sidecar(read_companion(source, places.beside_file));
  if (!of_file) return;
  const std::string link_name = places.beside_link.string();
  const std::string file_name = places.beside_file.string();
  if (options.tag && !of_file->tag.empty() && of_file->tag != of_link.tag) {
    throw StructureMismatch(fmt::format("the sidecar {} has the tag {}, but {} has {}; correct or delete one",
                                        link_name, in_quotes(of_link.tag), file_name,
                                        in_quotes(of_file->tag)));
  }
  if (options.version.empty() && release_in(of_link, link_name) != release_in(of_file, file_name)) {
    throw StructureMismatch(fmt::format(
        "the sidecar {} says RustyML {}, but {} says {}; correct or delete one, or override them with {}",
        link_name, of_link.release, file_name, of_file->release, how_to_state("RELEASE")));
  }
}

/// A program that opens the model by its symlink looks for the sidecar under that name too.
void link_to_sidecar(const SidecarPlaces& places) {
  std::error_code error;
  const fs::path target = fs::relative(places.beside_file, folder_of(places.beside_link), error);
  if (!error) fs::create_symlink(target, places.beside_link, error);
  if (!error) return;
  warn(fmt::format("the sidecar is {}, and {} could not be made a symlink to it: {}",
                   places.beside_file.string(), places.beside_link.string(), error.message()));
}

}  // namespace

std::optional<StatedRelease> stated_release(const Source& source, const LoadOptions& options) {
  const SidecarPlaces places = source.path() ? sidecar_places(*source.path()) : SidecarPlaces();
  const fs::path& path = places.link_has_one() ? places.beside_link : places.beside_file;
  const bool needed = source.path() && (options.version.empty() || options.tag);
  const std::optional<std::string> content = needed ? read_companion(source, path) : std::nullopt;
  const std::optional<Sidecar> sidecar = parse_sidecar(content);
  if (options.tag) check_tag(sidecar, path.string(), *options.tag);
  if (sidecar && places.has_two()) refuse_disagreement(*sidecar, source, places, options);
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
  if (options.tag) check_tag_to_save(*options.tag);
  const bool asked = options.sidecar || options.tag;
  const bool is_file = is_replaceable(path);
  if (asked && !is_file)
    throw InvalidInput(
        "a sidecar lies beside a regular file, which a pipe, device, descriptor or folder is not");
  const SidecarPlaces places = sidecar_places(path);
  const bool link_has_one = is_file && places.link_has_one();
  if (!asked && !link_has_one && (!is_file || !has_companion(places.beside_file)))
    return write_atomically(path, options.durable, produce);
  refuse_url(path,
             "a model and its sidecar cannot be replaced together there; save under a new name without a "
             "sidecar, or as .safetensors");

  const auto next_text = [&](const std::optional<std::string>& previous) {
    return sidecar_text(release, options, parse_sidecar(previous).value_or(Sidecar{}));
  };
  const auto save_with = [&](const fs::path& sidecar) {
    refuse_other_file(sidecar, options);
    write_with_companion(path, sidecar, options.durable, produce, next_text);
  };
  if (!link_has_one) {
    save_with(places.beside_file);
    if (asked && !places.beside_link.empty()) link_to_sidecar(places);
  } else if (places.has_two() && parse_sidecar(stored_companion(places.beside_file))) {
    // The journal covers one sidecar. Until the second follows, a load through the link is refused.
    refuse_other_file(places.beside_link, options);
    const std::string text = next_text(stored_companion(places.beside_link));
    StagedFile second(places.beside_link, options.durable, [&](ByteSink& sink) { sink.write_text(text); });
    save_with(places.beside_file);
    second.commit();
  } else {
    save_with(places.beside_link);
  }
}

}  // namespace modelkeep::rustyml
