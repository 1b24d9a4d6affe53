// `make races` runs these under ThreadSanitizer.

#include <barrier>
#include <thread>

#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/models.h"

namespace modelkeep {
namespace {

constexpr std::size_t thread_total = 8;

template <class Action>
void on_eight_threads(const Action& action) {
  std::barrier start(thread_total);
  std::vector<std::jthread> threads;
  for (std::size_t index = 0; index < thread_total; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      action(index);
    });
  }
}

/// Every method's answer, or its refusal.
Record answers(const Model& model, const Table& rows, std::size_t threads) {
  Record all;
  for (const std::string& method : model.methods()) {
    try {
      all.set(method, model.run(method, rows, {.threads = threads}));
    } catch (const Error& error) {
      all.set(method, error.what());
    }
  }
  return all;
}

TEST(SharedModel, GivesEightThreadsTheAnswersOfOneFromItsFirstUse) {
  std::size_t answered = 0;
  for (const auto& entry : testing::models_of_every_kind()) {
    const Model& original = entry.second;
    const Table rows = testing::rows_for(original, 1100).value();
    const Record expected = answers(original, rows, 1);
    const Bytes saved = save_to_bytes(original);
    const Model shared = Model(original.kind(), original.fields()).with_notes(original.notes());
    on_eight_threads([&](std::size_t index) {
      EXPECT_EQ(answers(shared, rows, 1 + (index % 3)), expected) << entry.first;
      EXPECT_TRUE(save_to_bytes(shared) == saved) << entry.first;
    });
    if (!expected.empty() && expected.begin()->value.type() == ValueType::tensor) ++answered;
  }
  EXPECT_GT(answered, testing::models_of_every_kind().size() / 2);
}

TEST(SharedPath, HoldsOneWholeModelWhileEightThreadsSaveAndLoadIt) {
  const testing::ScratchFolder folder;
  on_eight_threads([&](std::size_t index) {
    for (int round = 0; round < 5; ++round) {
      save(Record{{"writer", index}, {"data", std::vector<std::size_t>(300'000, index)}},
           folder / "state.safetensors", {.durable = false});
      const Record found = load(folder / "state.safetensors").fields();
      EXPECT_EQ(found.at("data").tensor().values<std::size_t>().back(),
                found.at("writer").unsigned_integer());
    }
  });
  EXPECT_EQ(folder.names(), std::vector<std::string>{"state.safetensors"});
}

}  // namespace
}  // namespace modelkeep
