#include "api/foreign_files.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace modelkeep {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view pickle =
    "this is a Python pickle, which modelkeep never opens because loading one runs code; load it in Python "
    "and save it with modelkeep.from_sklearn and modelkeep.save";

/// A pickle starts with the names of its classes, so one of a booster says which library made it.
constexpr std::string_view booster_pickle =
    "this is a Python pickle of an XGBoost, LightGBM or CatBoost model, which modelkeep never opens because "
    "loading one runs code; load it in Python and call its booster's save_model, whose file modelkeep reads";
constexpr std::string_view xgboost_dump =
    "this is a dump of an XGBoost model, which lacks the objective and the starting score; save the model "
    "with "
    "save_model, not dump_model";
constexpr std::string_view lightgbm_dump =
    "this is a dump of a LightGBM model, which LightGBM itself cannot load; save the model with save_model, "
    "not "
    "dump_model";
constexpr std::string_view utf16_text = "this is text in UTF-16; if it is a model, save it as UTF-8";

struct ForeignStart {
  std::string_view start;
  ForeignFile file;
};

constexpr auto signatures = std::to_array<ForeignStart>({
    {"version https://git-lfs", {"this is a Git LFS pointer, not the file itself; run `git lfs pull`", true}},
    {"PK\x03\x04",
     {"this is a zip archive (as are PyTorch, Keras and .npz files), not a model that modelkeep reads; if "
      "one is inside, unpack it",
      true}},
    {"PK\x05\x06", {"this is an empty zip archive, not a model", true}},
    {"\x1f\x8b\x08", {"this is a gzip archive; unpack it first", false}},
    {"\x89HDF\r\n", {"this is an HDF5 file, which modelkeep does not read", true}},
    {"\x93NUMPY",
     {"this is a NumPy array, not a model; load it in Python and save it with modelkeep.save", true}},
    {"GGUF", {"this is a GGUF file, which modelkeep does not read", true}},
    {"\x80\x02", {pickle, false}},
    {"\x80\x03", {pickle, false}},
    {"\x80\x04", {pickle, false}},
    {"\x80\x05", {pickle, false}},
    {"ccopy_reg\n", {pickle, true}},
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

ForeignFile describe_text(std::string_view head) {
  const std::string text =
      ascii_lower(head.substr(std::min(head.find_first_not_of(" \t\r\n\xef\xbb\xbf"), head.size())));
  const bool page =
      text.starts_with('<') &&
      std::ranges::any_of(std::array{"<!doctype html"sv, "<html"sv, "<body"sv},
                          [&](std::string_view tag) { return text.find(tag) != std::string::npos; });
  if (page)
    return {"this is an HTML page, not a model; the download probably saved a web page instead of the file",
            true};
  if (text.starts_with("(dp0\n") || text.starts_with("(lp0\n")) return {pickle, true};
  std::string compact = text;
  std::erase_if(compact, [](unsigned char letter) { return letter <= ' '; });
  for (const ForeignStart& dump : dumps) {
    if (compact.starts_with(dump.start)) return dump.file;
  }
  if (text.starts_with('{') || text.starts_with('[')) {
    return {"this is JSON, but not a model that modelkeep reads (its own JSON export is one-way)", false};
  }
  return {"this is a text file, not a model", false};
}

}  // namespace

std::optional<ForeignFile> recognise_foreign(const Source& source) {
  if (source.size() == 0) return ForeignFile{"the file is empty", true};
  const std::string_view head = text_of(source.head());
  for (const ForeignStart& signature : signatures) {
    if (!head.starts_with(signature.start)) continue;
    return signature.file.message == pickle && names_a_booster(head) ? ForeignFile{booster_pickle, true}
                                                                     : signature.file;
  }
  if (is_text(head)) return describe_text(head);
  return std::nullopt;
}

}  // namespace modelkeep
