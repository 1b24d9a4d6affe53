#include "formats/foreign_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "formats/format.h"
#include "formats/pickle/unknown_globals.h"
#include "io/foreign_rows.h"

namespace modelkeep {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view plain_pickle =
    "this is a Python pickle, which modelkeep reads only inside a file of PyTorch or NumPy; if you trust it, "
    "load "
    "it in Python and save it with modelkeep.save, after modelkeep.from_sklearn for an estimator";

/// A pickle starts with the names of its classes, so one of a booster says which library made it.
constexpr std::string_view booster_pickle =
    "this is a Python pickle of an XGBoost, LightGBM or CatBoost model, which cannot be rebuilt without "
    "running "
    "code; load it in Python and call its booster's save_model, whose file modelkeep reads";
constexpr std::string_view other_zip =
    "this is a zip archive, but not one from torch.save or numpy.savez; if a model is inside, unpack it";
constexpr std::string_view xgboost_dump =
    "this is a dump of an XGBoost model, which lacks the objective and the starting score; save the model "
    "with "
    "save_model, not dump_model";
constexpr std::string_view lightgbm_dump =
    "this is a dump of a LightGBM model, which LightGBM itself cannot load; save the model with save_model, "
    "not "
    "dump_model";
constexpr std::string_view json_rows =
    "this is JSON that looks like rows, not a model; to score them, name the model first: modelkeep predict "
    "MODEL ROWS --jsonl";
constexpr std::string_view utf16_text = "this is text in UTF-16; if it is a model, save it as UTF-8";

/// A ForeignFile whose message is a constant.
struct Verdict {
  std::string_view message;
  bool certain;
};

struct ForeignStart {
  std::string_view start;
  Verdict file;
};

constexpr auto signatures = std::to_array<ForeignStart>({
    {"version https://git-lfs", {"this is a Git LFS pointer, not the file itself; run `git lfs pull`", true}},
    {"PK\x03\x04", {other_zip, true}},
    {"PK\x05\x06", {"this is an empty zip archive, not a model", true}},
    {"\x1f\x8b\x08", {"this is a gzip archive; unpack it first", false}},
    {"\x89HDF\r\n", {"this is an HDF5 file, which modelkeep does not read", true}},
    {"GGUF", {"this is a GGUF file, which modelkeep does not read", true}},
    {"\x80\x02", {plain_pickle, false}},
    {"\x80\x03", {plain_pickle, false}},
    {"\x80\x04", {plain_pickle, false}},
    {"\x80\x05", {plain_pickle, false}},
    {"ccopy_reg\n", {plain_pickle, true}},
    {"\xff\xfe", {utf16_text, false}},
    {"\xfe\xff", {utf16_text, false}},
});

/// How the dumps of boosted trees start, without their blanks.
constexpr auto dumps = std::to_array<ForeignStart>({
    {"booster[0]:", {xgboost_dump, true}},
    {"[{\"nodeid\":", {xgboost_dump, true}},
    {"[{\"bias\":[", {xgboost_dump, false}},
    {"{\"name\":\"tree\",\"version\":", {lightgbm_dump, true}},
    {"{\"name\":\"tree\",\"num_class\":", {lightgbm_dump, true}},
});

bool names_a_booster(std::string_view head) {
  const std::string_view first_class = head.substr(0, 40);
  return first_class.find("xgboost.") != std::string_view::npos ||
         first_class.find("lightgbm.") != std::string_view::npos ||
         first_class.find("catboost.") != std::string_view::npos;
}

bool is_text(std::string_view head) {
  return std::ranges::all_of(
      head, [](unsigned char byte) { return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t'; });
}

/// Whether JSON without its blanks starts with a list of rows, or with a record that holds nothing nested.
bool looks_like_rows(std::string_view json) {
  if (json.starts_with('[')) return starts_as_json(json);
  const std::size_t bracket = json.find_first_of("{}[", 1);
  return starts_as_json(json) && bracket != std::string_view::npos && json[bracket] == '}';
}

Verdict describe_text(std::string_view head) {
  const std::string text =
      ascii_lower(head.substr(std::min(head.find_first_not_of(" \t\r\n\xef\xbb\xbf"), head.size())));
  const bool page =
      text.starts_with('<') &&
      std::ranges::any_of(std::array{"<!doctype html"sv, "<html"sv, "<body"sv},
                          [&](std::string_view tag) { return text.find(tag) != std::string::npos; });
  if (page)
    return {"this is an HTML page, not a model; the download probably saved a web page instead of the file",
            true};
  if (text.starts_with("(dp0\n") || text.starts_with("(lp0\n")) return {plain_pickle, true};
  std::string compact = text;
  std::erase_if(compact, [](unsigned char letter) { return letter <= ' '; });
  for (const ForeignStart& dump : dumps) {
    if (compact.starts_with(dump.start)) return dump.file;
  }
  if (looks_like_rows(compact)) return {json_rows, false};
  if (text.starts_with('{') || text.starts_with('[')) {
    return {"this is JSON, but not a model that modelkeep reads (its own JSON export is one-way)", false};
  }
  return {"this is a text file, not a model; if it holds rows, name the model first", false};
}

std::optional<Verdict> verdict_on(std::string_view head) {
  for (const ForeignStart& signature : signatures) {
    if (!head.starts_with(signature.start)) continue;
    return signature.file.message == plain_pickle && names_a_booster(head) ? Verdict{booster_pickle, true}
                                                                           : signature.file;
  }
  constexpr std::size_t tar_magic_at = 257;
  if (head.substr(std::min(tar_magic_at, head.size())).starts_with("ustar"))
    return Verdict{"this is a tar archive; if a model is inside, unpack it", false};
  if (is_text(head)) return describe_text(head);
  return std::nullopt;
}

bool belongs_to_a_format(const Source& source) {
  return std::ranges::any_of(all_formats(), [&](const Format& format) {
    return format.match != nullptr && format.match(source) == Match::certain;
  });
}

}  // namespace

std::optional<ForeignFile> recognise_foreign(const Source& source) {
  if (source.size() == 0) return ForeignFile{"the file is empty", true};
  if (const auto table = table_file_named(text_of(source.head())); table && !belongs_to_a_format(source)) {
    return ForeignFile{
        fmt::format("this is {}, which holds rows, not a model; to score them, {}, and name the "
                    "model first: modelkeep predict MODEL ROWS",
                    table->name, table->advice),
        false};
  }
  const std::optional<Verdict> verdict = verdict_on(text_of(source.head()));
  if (!verdict) return std::nullopt;
  const bool is_pickle = verdict->message == plain_pickle;
  if ((is_pickle || verdict->message == other_zip) && belongs_to_a_format(source)) return std::nullopt;
  return ForeignFile{std::string(verdict->message) + (is_pickle ? pickle::describe_globals_in(source) : ""),
                     verdict->certain};
}

}  // namespace modelkeep
