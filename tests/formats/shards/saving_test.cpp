// A save of shards replaces several files, and must still leave the old model or the new one wherever it
// stops.

#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <set>
#include <thread>

#include "modelkeep/convert.h"
#include "shard_examples.h"
#include "support/checks.h"
#include "support/disks.h"

namespace modelkeep::testing {
namespace {

namespace fs = std::filesystem;

/// A model with one shard for each tensor.
struct Sharded {
  Sharded(int tensors, double seed, bool is_plain = false)
      : count(tensors), model(flat_model(static_cast<std::size_t>(tensors), seed)), plain(is_plain) {}

  void save_to(const fs::path& folder) const { save(model, folder, {.plain = plain, .shard_size = "8"}); }
  [[nodiscard]] bool is_in(const fs::path& folder) const { return load(folder).fields() == model.fields(); }
  [[nodiscard]] std::vector<std::string> names() const {
    if (count == 1) return {"config.json", "model.safetensors"};
    std::vector<std::string> names = {"config.json"};
    for (int shard = 1; shard <= count; ++shard) names.push_back(shard_name(shard, count));
    names.push_back(index_name);
    return names;
  }

  int count;
  Model model;
  bool plain;
};

class ShardedSave : public ::testing::Test {
 protected:
  ShardedSave() { write_text(folder / "config.json", "{}"); }

  /// Saves to a FailingDisk, and returns whether the save got as far as its failure.
  bool save_with_failure(const Sharded& next, std::size_t failing, bool lasting) {
    FailingDisk disk(failing, lasting);
    failure.clear();
    try {
      next.save_to(folder.path());
    } catch (const IoError& error) {
      failure = error.problem();
    }
    return disk.has_failed;
  }

  void save_tidily(const Sharded& saved) const {
    const TestDisk without_syncs;
    saved.save_to(folder.path());
    ASSERT_EQ(folder.names(), saved.names());
  }

  ScratchFolder folder;
  std::string failure;
  Sharded two{2, 10};
  Sharded other_two{2, 20};
  Sharded three{3, 30};
  Sharded one{1, 40};
  Sharded plain_two{2, 50, true};
  Sharded other_plain_two{2, 60, true};
  /// Each is saved over the one before it.
  std::vector<const Sharded*> history = {&two, &other_two, &three, &one, &plain_two, &other_plain_two};
};

TEST_F(ShardedSave, AFailureAtAnyCallLeavesTheOldModelOrTheNew) {
  for (std::size_t step = 1; step < history.size(); ++step) {
    const Sharded& old = *history[step - 1];
    const Sharded& next = *history[step];
    for (const bool lasting : {false, true}) {
      save_tidily(old);
      for (std::size_t failing = 0; save_with_failure(next, failing, lasting); ++failing) {
        SCOPED_TRACE(::testing::Message() << step << ' ' << failing << ' ' << failure);
        ASSERT_NE(old.is_in(folder.path()), next.is_in(folder.path()));
        ASSERT_EQ(next.is_in(folder.path()), failure.empty() || failure.starts_with("saved, but"));
        if (!lasting && old.is_in(folder.path()) && old.count > 1) {
          ASSERT_EQ(folder.names(), old.names());
        }
        save_tidily(old);
      }
    }
  }
}

TEST_F(ShardedSave, AFirstSaveIsNoModelUntilItIsWhole) {
  for (std::size_t failing = 0; save_with_failure(two, failing, true); ++failing) {
    if (fs::exists(folder / index_name)) {
      EXPECT_TRUE(two.is_in(folder.path()));
    } else {
      EXPECT_THROW((void)load(folder.path()), IoError);
    }
    for (const std::string& name : folder.names()) fs::remove(folder / name);
  }
}

TEST_F(ShardedSave, APowerCutAtAnyMomentLeavesTheOldModelOrTheNew) {
  save_tidily(*history.front());
  VolatileDisk disk(folder.path());
  for (std::size_t step = 1; step < history.size(); ++step) {
    std::set<FolderState> cuts;
    disk.before = [&](std::string_view /*call*/) {
      for (FolderState state : disk.after_power_cut()) {
        std::erase_if(state, [](const auto& file) { return file.first.ends_with(".modelkeep-tmp"); });
        cuts.insert(state);
      }
      return 0;
    };
    history[step]->save_to(folder.path());
    disk.before = [](std::string_view /*call*/) { return 0; };
    EXPECT_GE(cuts.size(), 4U);
    for (const FolderState& state : cuts) {
      const ScratchFolder restarted;
      for (const auto& [name, content] : state) write_text(restarted / name, content);
      EXPECT_TRUE(history[step - 1]->is_in(restarted.path()) || history[step]->is_in(restarted.path()))
          << step;
    }
    const std::vector<FolderState> afterwards = disk.after_power_cut();
    ASSERT_EQ(afterwards.size(), 1U);
    for (const std::string& name : history[step]->names())
      EXPECT_EQ(afterwards[0].at(name), read_text(folder / name));
  }
}

TEST_F(ShardedSave, KillsInARowNeverMixTwoSaves) {
  const Sharded* held = &two;
  save_tidily(two);
  std::mt19937 random(1);
  std::size_t most_files = 0;
  for (int round = 0; round < 150; ++round) {
    const Sharded* next = history.at(random() % history.size());
    kill_during(random() % 80, static_cast<long>(random() % 20'000),
                [&](TestDisk& /*disk*/) { next->save_to(folder.path()); });
    if (next->is_in(folder.path())) held = next;
    ASSERT_TRUE(held->is_in(folder.path())) << round;
    most_files = std::max(most_files, folder.names().size());
  }
  EXPECT_GT(most_files, three.names().size()) << "no kill fell inside a save";
  save_tidily(three);
}

TEST_F(ShardedSave, ReadersNeverMixTwoSaves) {
  save_tidily(two);
  const TestDisk without_syncs;
  std::atomic<bool> done = false;
  const std::jthread writer([&] {
    for (std::size_t step = 0; !done; ++step) history[step % history.size()]->save_to(folder.path());
  });
  for (int round = 0; round < 500; ++round) {
    try {
      const Record found = load(folder.path()).fields();
      EXPECT_TRUE(
          std::ranges::any_of(history, [&](const Sharded* saved) { return saved->model.fields() == found; }));
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
  done = true;
}

TEST_F(ShardedSave, AReaderStartsAgainWhereverASaveOvertakesIt) {
  for (const Sharded* next : {&other_plain_two, &one}) {
    bool overtaken = true;
    for (std::size_t at = 0; overtaken; ++at) {
      save_tidily(plain_two);
      TestDisk disk;
      std::size_t calls = 0;
      disk.before = [&](std::string_view /*call*/) {
        if (calls++ == at) next->save_to(folder.path());
        return 0;
      };
      const Record found = load(folder.path(), {.work = {.threads = 1}}).fields();
      EXPECT_TRUE(found == plain_two.model.fields() || found == next->model.fields()) << at;
      overtaken = calls > at;
    }
  }
}

TEST_F(ShardedSave, RefusesASecondWriter) {
  TestDisk disk;
  bool tried = false;
  disk.before = [&](std::string_view call) {
    if (call == "write" && !std::exchange(tried, true)) {
      EXPECT_NE(error_of<IoError>([&] { three.save_to(folder.path()); }).find("another save is writing"),
                std::string::npos);
    }
    return 0;
  };
  two.save_to(folder.path());
  EXPECT_TRUE(tried && two.is_in(folder.path()));
}

TEST_F(ShardedSave, KeepsSpareNamesWhereThereAreNoHardLinks) {
  save_tidily(two);
  TestDisk disk;
  disk.before = [](std::string_view call) { return call == "link" ? EPERM : 0; };
  other_two.save_to(folder.path());
  EXPECT_TRUE(other_two.is_in(folder.path()));
  EXPECT_EQ(folder.names().size(), two.names().size());
  two.save_to(folder.path());
  EXPECT_EQ(folder.names(), two.names());
}

TEST_F(ShardedSave, LeavesOtherModelsAndTheTargetsOfLinksAlone) {
  const TestDisk without_syncs;
  const ScratchFolder cache;
  two.save_to(cache.path());
  for (const std::string& name : cache.names()) fs::create_symlink(cache / name, folder / name);
  save(three.model, folder / "model.fp16.safetensors.index.json", {.shard_size = "8"});
  ASSERT_TRUE(two.is_in(folder.path()));
  other_two.save_to(folder.path());
  EXPECT_TRUE(other_two.is_in(folder.path()));
  EXPECT_TRUE(two.is_in(cache.path()));
  EXPECT_TRUE(three.is_in(folder / "model.fp16.safetensors.index.json"));
}

TEST_F(ShardedSave, KeepsAPrivateModelPrivate) {
  save_tidily(one);
  const auto owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder / "model.safetensors", owner_only);
  for (const Sharded* next : {&two, &other_two, &three, &one}) {
    save_tidily(*next);
    for (const std::string& name : folder.names())
      EXPECT_TRUE(name == "config.json" || fs::status(folder / name).permissions() == owner_only) << name;
  }
}

TEST_F(ShardedSave, LeavesNothingOfADamagedInput) {
  Bytes file = save_to_bytes(three.model);
  file.back() ^= std::byte{1};
  const ScratchFolder input;
  write_bytes(input / "damaged.safetensors", file);
  save_tidily(two);
  for (const fs::path& output : {folder.path(), folder / "new"})
    EXPECT_THROW(convert(input / "damaged.safetensors", output, {}, {.shard_size = "8"}), CorruptFile);
  EXPECT_EQ(folder.names(), two.names());
  EXPECT_TRUE(two.is_in(folder.path()));
}

}  // namespace
}  // namespace modelkeep::testing
