#include <gtest/gtest.h>

#include "formats/safetensors/description.h"
#include "modelkeep/file.h"
#include "modelkeep/verify.h"
#include "models/kinds.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/varied_record.h"

namespace modelkeep::testing {
namespace {

const std::string current_folder = "v" + std::to_string(safetensors::portable_version);

TEST(PortableFixtures, EveryKindHasOne) {
  for (const Kind& kind : all_kinds()) {
    const auto path = fixture_path("portable") / current_folder / (std::string(kind.name) + ".safetensors");
    EXPECT_TRUE(std::filesystem::exists(path)) << "save a small model of this kind as " << path;
  }
}

TEST(PortableFixtures, VerifyAndSaveAgainUnchanged) {
  for (const auto& path : fixture_files("portable", ".safetensors")) {
    SCOPED_TRACE(path);
    const Model model = load(path);
    const std::string name = path.stem();
    EXPECT_EQ(model.kind(), name.substr(0, name.find('-')));
    EXPECT_EQ("v" + verify(path).version, path.parent_path().filename());
    const Bytes again = save_to_bytes(model);
    EXPECT_EQ(load(again).fields(), model.fields());
    const std::string folder = path.parent_path().filename();
    EXPECT_TRUE((folder == current_folder ? again : save_to_bytes(model, {.version = folder.substr(1)})) ==
                read_bytes(path));
  }
}

TEST(PortableFixtures, VerifyRefusesAModelThatNoLongerGivesItsStoredAnswers) {
  const auto path = fixture_path("portable/v1/linear_regressor.safetensors");
  EXPECT_GT(verify(path).replayed_rows, 0U);
  const ScratchFolder folder;
  const auto changed = folder / "changed.safetensors";
  save(Model("linear_regressor", Record(load(path).fields()).set("intercepts", std::vector{100.0})), changed);
  EXPECT_TRUE(
      error_of<CorruptFile>([&] { return verify(changed); }).starts_with(changed.string() + ": probes."));
}

TEST(PortableFixtures, RclibFilesComeBackByteForByte) {
  for (const auto& path : fixture_files("rclib", ".rclib")) {
    EXPECT_TRUE(save_to_bytes(load(save_to_bytes(load(path))), {.format = "rclib"}) == read_bytes(path))
        << path;
  }
}

TEST(PortableFixtures, TheRecordHoldsEveryTypeOfValue) {
  EXPECT_EQ(load(fixture_path("portable/v1/record.safetensors")).fields(), varied_record());
}

}  // namespace
}  // namespace modelkeep::testing
