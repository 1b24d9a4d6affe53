#include "models/kind.h"
#include "support/checks.h"
#include "support/models.h"

namespace modelkeep {
namespace {

TEST(Signature, StatesTheDtypeAndWidthThatEachMethodGives) {
  std::size_t checked = 0;
  for (const auto& [name, model] : testing::models_of_every_kind()) {
    const std::optional<Table> rows = testing::rows_for(model, 2);
    for (const std::string& method : model.methods()) {
      if (!rows || method == "score") continue;
      Tensor answer;
      try {
        answer = method == "inverse_transform" ? model.run(method, model.transform(*rows))
                                               : model.run(method, *rows);
      } catch (const InvalidInput&) {
        // The made-up rows hold no category that an encoder knows.
        continue;
      }
      const Output stated = ModelAccess::signature(model).output_of(ModelAccess::row_method(model, method));
      EXPECT_EQ(stated.dtype, answer.dtype()) << name << ' ' << method;
      EXPECT_EQ(stated.width, answer.size() / 2) << name << ' ' << method;
      ++checked;
    }
  }
  EXPECT_GT(checked, 60U);
}

}  // namespace
}  // namespace modelkeep
