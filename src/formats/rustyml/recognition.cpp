// A classical RustyML file does not say which type it holds, so every type is tried on it. A type fits if it
// consumes every byte and all its rules hold. If exactly one fits, that is the model. Otherwise the attempts
// serve to word the error: which types fit, or which came closest and where it failed.

#include "formats/rustyml/recognition.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/buffer.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/rustyml/label_type.h"
#include "formats/rustyml/sidecar.h"

namespace modelkeep::rustyml {
namespace {

struct Content {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner = {};
};

/// What the caller or a sidecar stated. An empty part allows everything.
struct Wanted {
  std::string_view type = {};
  std::string label_type = {};
  std::optional<Release> release = {};
};

struct Failure {
  CorruptFile error;
  std::string tried;
  /// How many bytes were read before the failure.
  std::size_t reach;
  std::optional<std::size_t> cut_array;
};

/// The outcome of trying each wanted type on the same bytes. With no stated release, a type is tried as 0.14
/// saves it and then, if that fails, as 0.13 does.
class Trials {
 public:
  Trials(const Content& content, const Wanted& wanted) : content_(&content), wanted_(wanted) {
    const Release release = wanted.release.value_or(default_release);
    for (const SavedType& type : types_of(release)) {
      if (!wanted.type.empty() && type.name != wanted.type) continue;
      if (try_type(type, release) || wanted.release || !type.changed_in_0_14) continue;
      try_type(*std::ranges::find(types_of(oldest_postcard_release), type.name, &SavedType::name),
               oldest_postcard_release);
    }
    if (matches.empty()) matches = std::move(failed_fits_);
  }

  std::vector<Parsed> matches;
  std::optional<Failure> closest;
  /// Whether some type failed only because the bytes ended.
  bool ran_out = false;

 private:
  bool try_type(const SavedType& type, Release release) {
    check_cancelled();
    Attempt attempt{ByteReader(content_->bytes), content_->owner, wanted_.label_type};
    // A short file has too few other rules to break, so the start of another file can pass for it.
    constexpr std::size_t short_file = 64;
    attempt.distrusts_odd_settings = wanted_.type.empty() && content_->bytes.size() <= short_file;
    try {
      Parsed parsed = read_model(type, attempt, release, wanted_.release.has_value());
      const bool whole = !parsed.after_failed_fit;
      (whole ? matches : failed_fits_).push_back(std::move(parsed));
      return whole;
    } catch (const CorruptFile& error) {
      ran_out = ran_out || attempt.in.ran_out();
      const std::size_t reach = attempt.cut_array ? content_->bytes.size() : attempt.in.offset();
      if (!closest || reach > closest->reach) {
        closest = {error, fmt::format("the {} of RustyML {}", type.name, release.text()), reach,
                   attempt.cut_array};
      }
      return false;
    }
  }

  const Content* content_;
  Wanted wanted_;
  /// Half-fitted models are rare and obey fewer rules, so they count only if nothing else fits.
  std::vector<Parsed> failed_fits_;
};

/// The bytes to try the types on. A large file whose first bytes already rule out every type is not read any
/// further. A large model is nearly all one array, so it is placed in memory where that array is aligned and
/// needs no second copy.
Content read_content(const Source& source, const Wanted& wanted) {
  constexpr std::size_t large = std::size_t{1} << 20U;
  constexpr std::size_t alignment = 64;
  if (!source.path() || source.size() < large) return {source.bytes()};
  Content head{source.head()};
  const Trials trials(head, {.label_type = wanted.label_type});
  if (!trials.ran_out && trials.matches.empty()) return head;
  if (!trials.closest || !trials.closest->cut_array) return {source.bytes()};

  const auto memory = allocate(source.size() + alignment);
  const std::span bytes(memory.get() + alignment - (*trials.closest->cut_array % alignment), source.size());
  source.read_all_into(bytes);
  return {bytes, memory};
}

Wanted parse_type(std::string_view text) {
  if (text.empty()) return {};
  const std::size_t colon = text.find(':');
  std::string names;
  for (const SavedType& type : types_of(default_release)) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", type.name);
    if (ascii_lower(type.name) != ascii_lower(text.substr(0, colon))) continue;
    if (colon == std::string_view::npos) return {type.name};
    if (type.name == "KNN") return {type.name, label_type_named(text.substr(colon + 1)).full_name()};
  }
  throw UnsupportedFormat(expected_found(fmt::format("KNN:LABEL_TYPE or one of {}", names), in_quotes(text)),
                          {.field = "type"});
}

std::string options_for(const std::vector<Parsed>& matches) {
  std::vector<std::string> options;
  options.reserve(matches.size());
  for (const Parsed& match : matches) options.push_back("--as " + match.type);
  return listing(options) + " (the `type` option of load)";
}

/// Throws if the bytes are a valid file, but not of the stated release or type.
void refuse_contradiction(const Content& content, const Wanted& wanted,
                          const std::optional<StatedRelease>& stated, const std::optional<Failure>& failure) {
  if (stated) {
    const Trials any_release(content, {wanted.type, wanted.label_type});
    if (!any_release.matches.empty()) refuse_stated_release(*stated, any_release.matches[0].release);
  }
  if (wanted.type.empty()) return;
  const Trials any_type(content, {});
  if (any_type.matches.empty()) return;
  const std::string name =
      fmt::format("{}{}{}", wanted.type, wanted.label_type.empty() ? "" : ":", wanted.label_type);
  const std::string cause = failure ? failure->error.problem() + "; " : "";
  throw StructureMismatch(
      fmt::format("{}the file is no {}, but opens with {}", cause, name, options_for(any_type.matches)),
      failure ? failure->error.place() : ErrorPlace{});
}

[[noreturn]] void refuse_unrecognised(const Failure& closest, const Wanted& wanted, std::size_t size) {
  // Random bytes pass for the first two or three settings of some type, but seldom for more.
  constexpr std::size_t convincing = 24;
  const CorruptFile& error = closest.error;
  if (!wanted.type.empty())
    throw CorruptFile(fmt::format("{} (read as {})", error.problem(), closest.tried), error.place());
  if (closest.reach >= std::min(size, convincing)) {
    throw CorruptFile(fmt::format("{} (no type fits; the closest is {})", error.problem(), closest.tried),
                      error.place());
  }
  throw UnsupportedFormat(
      fmt::format("not a model of any format that modelkeep reads; the closest is {}, which fails at {}",
                  closest.tried, error.what()));
}

}  // namespace

Parsed recognise(const Source& source, const LoadOptions& options) {
  Wanted wanted = parse_type(options.type);
  const std::optional<StatedRelease> stated = stated_release(source, options);
  if (stated) wanted.release = stated->release;

  const Content content = read_content(source, wanted);
  if (stated && stated->release <= newest_json_release) {
    refuse_contradiction(content, wanted, stated, std::nullopt);
    throw UnsupportedFormat(fmt::format("RustyML {} saves JSON, and this is none", stated->release.text()));
  }
  Trials trials(content, wanted);
  if (trials.matches.size() == 1) return std::move(trials.matches[0]);
  if (trials.matches.size() > 1) {
    throw StructureMismatch(fmt::format("the bytes fit {} RustyML types; say which with {}",
                                        trials.matches.size(), options_for(trials.matches)));
  }
  refuse_contradiction(content, wanted, stated, trials.closest);
  if (!trials.closest)
    throw UnsupportedFormat(fmt::format("RustyML {} has no {}", oldest_postcard_release.text(), wanted.type));
  refuse_unrecognised(*trials.closest, wanted, source.size());
}

Decoded announce(Parsed parsed, const Source& source) {
  for (const std::string& warning : parsed.warnings) warn_about(source, warning);
  return {.model = std::move(parsed.model), .version = parsed.release.text(), .type = std::move(parsed.type)};
}

}  // namespace modelkeep::rustyml
