#include "fuzz/targets.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep {
namespace {

// Each file lies in a folder named after its target.
TEST(KeptFuzzerInputs, BreakNoPromise) {
  for (const auto& path : testing::fixture_files("fuzz", ".input")) {
    const fuzz::Target target = fuzz::target_named(path.parent_path().filename().string());
    EXPECT_NO_THROW(target(testing::read_bytes(path))) << path;
  }
}

}  // namespace
}  // namespace modelkeep
