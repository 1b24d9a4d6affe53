#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <functional>
#include <random>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "modelkeep/file.h"
#include "modelkeep/inspect.h"
#include "modelkeep/verify.h"
#include "support/checks.h"
#include "support/disks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

/// A model, and the sidecar that it is saved with.
struct Saved {
  Saved(const std::string& release, const std::string& name, std::string schema)
      : model(load(fixture_path("rustyml/" + release + ".0/" + name + ".bin"), {.version = release})),
        tag(std::move(schema)),
        sidecar("rustyml-" + release + " " + tag) {}

  void save_to(const std::filesystem::path& path) const { save(model, path, {.tag = tag}); }
  [[nodiscard]] bool opens_from(const std::filesystem::path& path) const {
    try {
      return load(path, {.tag = tag}).fields() == model.fields();
    } catch (const StructureMismatch&) {
      return false;
    }
  }

  Model model;
  std::string tag;
  std::string sidecar;
};

class ModelAndSidecar : public ::testing::Test {
 protected:
  ModelAndSidecar() {
    // An SVC has the same bytes in both releases, and means other labels in each.
    same_bytes.model = load(save_to_bytes(old.model, {.format = "rustyml"}), {.version = "0.14"});
  }

  /// Saves to a FailingDisk, and returns whether the save got as far as its failure.
  bool save_with_failure(const Saved& next, std::size_t failing, bool lasting) const {
    FailingDisk disk(failing, lasting);
    bool returned = false;
    try {
      next.save_to(path);
      returned = true;
    } catch (const IoError& error) {
      EXPECT_EQ(error.code(), std::errc::io_error);
    }
    disk.before = [](std::string_view /*call*/) { return 0; };
    EXPECT_TRUE(!returned || (next.opens_from(path) && read_text(sidecar) == next.sidecar)) << failing;
    return disk.has_failed;
  }

  void save_quickly(const Saved& saved) const {
    const TestDisk without_syncs;
    saved.save_to(path);
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "m.bin";
  std::filesystem::path sidecar = folder / "m.bin.version";
  Saved old{"0.13", "SVC-0", "old"};
  Saved other{"0.14", "SVC-1", "other"};
  Saved same_bytes{"0.14", "SVC-0", "same"};
};

TEST_F(ModelAndSidecar, AFailureAtAnyCallLeavesTheOldPairOrTheNew) {
  std::size_t parted = 0;
  for (const Saved* next : {&other, &same_bytes}) {
    for (const bool lasting : {false, true}) {
      save_quickly(old);
      for (std::size_t failing = 0; save_with_failure(*next, failing, lasting); ++failing) {
        ASSERT_NE(old.opens_from(path), next->opens_from(path)) << failing;
        parted += next->opens_from(path) && read_text(sidecar) == old.sidecar ? 1 : 0;
        save_quickly(old);
        ASSERT_TRUE(old.opens_from(path));
        ASSERT_FALSE(std::filesystem::exists(folder / ".m.bin.version.modelkeep-pending"));
      }
    }
  }
  EXPECT_GT(parted, 0U) << "no failure fell between the two files";
}

TEST_F(ModelAndSidecar, AFirstSidecarComesWithItsModel) {
  for (std::size_t failing = 0; save_with_failure(old, failing, true); ++failing) {
    EXPECT_TRUE(!std::filesystem::exists(path) || old.opens_from(path)) << failing;
    for (const std::string& name : folder.names()) std::filesystem::remove(folder / name);
  }
}

TEST_F(ModelAndSidecar, APowerCutAtAnyMomentLeavesTheOldPairOrTheNew) {
  save_quickly(old);
  const Saved* before = &old;
  VolatileDisk disk(folder.path());
  for (const Saved* next : {&other, &old, &same_bytes, &old}) {
    std::set<FolderState> cuts;
    const auto cut_power = [&] {
      for (FolderState state : disk.after_power_cut()) {
        std::erase_if(state, [](const auto& file) { return file.first.ends_with(".modelkeep-tmp"); });
        cuts.insert(state);
      }
    };
    const auto expect_each_cut_opens = [&](const Saved& one, const Saved& another) {
      for (const FolderState& state : std::exchange(cuts, {})) {
        const ScratchFolder restarted;
        for (const auto& [name, content] : state) write_text(restarted / name, content);
        EXPECT_TRUE(one.opens_from(restarted / "m.bin") || another.opens_from(restarted / "m.bin"));
      }
    };
    disk.before = [&](std::string_view /*call*/) {
      cut_power();
      return 0;
    };
    next->save_to(path);
    disk.before = [](std::string_view /*call*/) { return 0; };
    EXPECT_GE(cuts.size(), 4U);
    expect_each_cut_opens(*before, *next);
    cut_power();
    expect_each_cut_opens(*next, *next);
    before = next;
  }
}

TEST_F(ModelAndSidecar, KillsInARowNeverMixTwoSaves) {
  const std::array choices = {&old, &other, &same_bytes};
  save_quickly(old);
  const Saved* held = &old;
  std::mt19937 random(1);
  int parted = 0;
  for (int round = 0; round < 400; ++round) {
    const Saved* next = choices.at(random() % choices.size());
    kill_during(random() % 60, static_cast<long>(random() % 20'000),
                [&](TestDisk& /*disk*/) { next->save_to(path); });
    if (next->opens_from(path)) held = next;
    ASSERT_TRUE(held->opens_from(path)) << round;
    parted += read_text(sidecar) != held->sidecar ? 1 : 0;
  }
  EXPECT_GT(parted, 0) << "no kill fell between the two files";
}

TEST_F(ModelAndSidecar, WhatAStoppedSaveLeftYieldsToTheUsersOwnFiles) {
  save_quickly(old);
  for (std::size_t failing = 0; !other.opens_from(path); ++failing) save_with_failure(other, failing, true);
  ASSERT_EQ(read_text(sidecar), old.sidecar);
  write_text(sidecar, "rustyml-0.14 edited");
  EXPECT_EQ(load(path, {.tag = "edited"}).fields(), other.model.fields());
  write_text(sidecar, old.sidecar);
  write_bytes(path, save_to_bytes(old.model, {.format = "rustyml"}));
  EXPECT_TRUE(old.opens_from(path));
}

TEST_F(ModelAndSidecar, ReadersAndTwoWritersNeverMixTwoSaves) {
  save_quickly(old);
  std::atomic<bool> done = false;
  const auto keep_saving = [&](const Saved& saved) {
    while (!done) save(saved.model, path, {.durable = false, .tag = saved.tag});
  };
  const std::jthread first(keep_saving, std::cref(old));
  const std::jthread second(keep_saving, std::cref(other));
  int mixed = 0;
  for (int round = 0; round < 500; ++round) {
    try {
      const Record found = load(path).fields();
      mixed += found == old.model.fields() || found == other.model.fields() ? 0 : 1;
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
  done = true;
  EXPECT_EQ(mixed, 0);
}

TEST_F(ModelAndSidecar, EveryReaderStartsAgainIfASaveOvertakesIt) {
  const std::vector<std::function<void()>> readers = {[&] { (void)load(path); }, [&] { (void)verify(path); },
                                                      [&] { (void)inspect(path); },
                                                      [&] { (void)load_tensor(path, "support_vectors"); }};
  for (const auto& read : readers) {
    save_quickly(old);
    TestDisk disk;
    bool overtaken = false;
    disk.before = [&](std::string_view call) {
      if (call == "read" && !std::exchange(overtaken, true)) save_quickly(other);
      return 0;
    };
    EXPECT_NO_THROW(read());
    EXPECT_TRUE(overtaken);
  }
}

TEST_F(ModelAndSidecar, ASaveThroughASymlinkUpdatesTheSidecarOfItsTarget) {
  save_quickly(old);
  std::filesystem::create_symlink("m.bin", folder / "current.bin");
  EXPECT_TRUE(old.opens_from(folder / "current.bin"));
  save(other.model, folder / "current.bin");
  EXPECT_EQ(read_text(sidecar), "rustyml-0.14 old");
}

}  // namespace
}  // namespace modelkeep::testing
