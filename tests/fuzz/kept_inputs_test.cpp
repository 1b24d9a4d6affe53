#include "fuzz/targets.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep {
namespace {

// Each file lies in a folder named after its target.
TEST(KeptFuzzerInputs, BreakNoPromise) {
  for (const auto& path : testing::fixture_files("fuzz", ".input")) {
    SCOPED_TRACE(path);
    const fuzz::Target& target = fuzz::target_named(path.parent_path().filename().string());
    const Bytes input = testing::read_bytes(path);
    EXPECT_NO_THROW((void)target.parse(input));
    EXPECT_NO_THROW(if (target.run != nullptr) target.run(input));
  }
}

}  // namespace
}  // namespace modelkeep
