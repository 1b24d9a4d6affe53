#include <clocale>
#include <cstdlib>
#include <locale>

#include "core/text.h"
#include "modelkeep/csv.h"
#include "modelkeep/file.h"
#include "modelkeep/inspect.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/models.h"

// glibc's newlocale never frees its copy of LOCPATH.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:argz_add_sep"; }

namespace modelkeep {
namespace {

/// Everything that turns numbers into text or back, under a path that is not ASCII.
std::vector<std::string> all_text(const testing::ScratchFolder& folder) {
  const std::filesystem::path path = folder / "größe 模型.safetensors";
  std::vector<std::string> texts;
  for (const auto& [name, model] : testing::models_of_every_kind()) {
    save(model, path, {.durable = false});
    texts.push_back(testing::read_text(path) + inspect(path, {.stats = true}));
    for (const char* format : {"json", "csv"})
      texts.emplace_back(text_of(save_to_bytes(load(path), {.format = format})));
  }
  // RustyML keeps a tree's categories as decimal text.
  for (const auto& file : testing::fixture_files("rustyml/0.14.0", ".bin")) {
    if (!file.filename().string().starts_with("DecisionTree")) continue;
    const Model tree = load(file, {.type = "DecisionTree"});
    texts.push_back(to_json(tree.fields()).append(text_of(save_to_bytes(tree, {.format = "rustyml"}))));
  }
  testing::write_text(folder / "таблица.csv", "x,y\n1234.5,1e-3\n");
  texts.push_back(to_csv(read_csv(folder / "таблица.csv")));
  return texts;
}

TEST(DecimalCommaLocale, ChangesNothing) {
  const testing::ScratchFolder folder;
  const std::vector<std::string> expected = all_text(folder);

  // NOLINTNEXTLINE(bugprone-command-processor): few machines have the locale, but all can compile it
  ASSERT_EQ(std::system(("localedef -i de_DE -f ISO-8859-1 " + (folder / "de_DE").string()).c_str()), 0);
  ::setenv("LOCPATH", folder.path().c_str(), 1);
  const std::locale before = std::locale::global(std::locale("de_DE"));
  const std::string mark = std::localeconv()->decimal_point;
  const std::vector<std::string> found = all_text(folder);
  std::locale::global(before);

  EXPECT_EQ(mark, ",");
  EXPECT_TRUE(found == expected);
  EXPECT_EQ(found.back(), "x,y\n1234.5,0.001\n");
}

}  // namespace
}  // namespace modelkeep
