#include "modelkeep/checkpoints.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <csignal>
#include <future>
#include <map>
#include <random>
#include <set>

#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/disks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

namespace fs = std::filesystem;
using Steps = std::vector<std::uint64_t>;

Record state_at(std::uint64_t step) { return {{"w", Tensor(std::vector<std::uint64_t>(64, step))}}; }

class CheckpointFolder : public ::testing::Test {
 protected:
  [[nodiscard]] fs::path file(std::uint64_t step) const {
    const std::string digits = std::to_string(step);
    return folder / ("checkpoint-" + std::string(12 - digits.size(), '0') + digits + ".safetensors");
  }
  [[nodiscard]] Steps steps() const {
    Steps found;
    for (const CheckpointFile& listed : list_checkpoints(folder.path())) found.push_back(listed.step);
    return found;
  }
  void damage(std::uint64_t step, bool in_header = false) const {
    Bytes bytes = read_bytes(file(step));
    (in_header ? bytes[100] : bytes.back()) ^= std::byte{1};
    write_bytes(file(step), bytes);
  }
  /// Saves one step after another, from `first` on, with these metrics.
  void run(const CheckpointOptions& options, std::uint64_t first,
           const std::vector<std::optional<double>>& metrics) const {
    Checkpoints checkpoints(folder.path(), options);
    for (const auto& metric : metrics) {
      checkpoints.save(state_at(first), first, metric);
      ++first;
    }
  }

  ScratchFolder folder;
};

TEST_F(CheckpointFolder, AnEmptyFolderIsAFreshStart) {
  Checkpoints checkpoints(folder / "made/on/demand/");
  EXPECT_FALSE(checkpoints.resume());
  EXPECT_FALSE(checkpoints.best());
  EXPECT_THROW(Checkpoints(folder.path(), {.keep_last = 0}), InvalidInput);
  EXPECT_THROW((void)list_checkpoints(folder / "absent"), IoError);
}

TEST_F(CheckpointFolder, ResumesTheHighestStepWithItsMetricAndKind) {
  Checkpoints checkpoints(folder.path());
  const Model model("tensors", {{"tensors", state_at(1)}});
  checkpoints.save(state_at(9), 9);
  checkpoints.save(model, UINT64_MAX, -INFINITY);
  const Checkpoint found = checkpoints.resume().value();
  EXPECT_EQ(found.step, UINT64_MAX);
  EXPECT_EQ(found.metric, -INFINITY);
  EXPECT_EQ(found.state.kind(), "tensors");
  EXPECT_EQ(found.state.fields(), model.fields());
  EXPECT_EQ(load(found.path).fields(), model.fields());
  EXPECT_TRUE(found.skipped.empty());
}

TEST_F(CheckpointFolder, KeepsLastAndBestAcrossRestarts) {
  const CheckpointOptions options{.keep_last = 2, .keep_best = 2};
  run(options, 1, {5, 1, NAN, 2, 9, std::nullopt});
  EXPECT_EQ(steps(), (Steps{2, 4, 5, 6}));
  run(options, 7, {2, 8, NAN, 7});
  EXPECT_EQ(steps(), (Steps{2, 4, 9, 10}));
  EXPECT_EQ(Checkpoints(folder.path(), options).best().value().step, 2U);

  run({.keep_last = 1, .keep_best = 1, .best = Best::highest}, 11, {NAN});
  EXPECT_EQ(steps(), (Steps{10, 11}));
  run({.keep_last = 1, .keep_best = 0}, 12, {NAN});
  EXPECT_EQ(steps(), Steps{12});
  EXPECT_FALSE(Checkpoints(folder.path()).best());
}

TEST_F(CheckpointFolder, SkipsAndReportsWhatDoesNotVerify) {
  run({}, 1, {3, 2, 1});
  damage(3);
  damage(2, true);
  std::vector<std::string> warnings;
  Checkpoints checkpoints(
      folder.path(), {.work = {.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }}});
  const Checkpoint found = checkpoints.resume().value();
  EXPECT_EQ(found.state.fields(), state_at(1));
  ASSERT_EQ(found.skipped.size(), 2U);
  EXPECT_EQ(found.skipped[0].path, file(3));
  EXPECT_NE(found.skipped[0].problem.find("tensor \"w\": damaged"), std::string::npos);
  EXPECT_NE(found.skipped[1].problem.find("header: damaged"), std::string::npos);
  EXPECT_EQ(warnings.size(), 2U);
  EXPECT_EQ(checkpoints.best().value().skipped.size(), 2U);

  damage(1);
  EXPECT_NE(error_of<CorruptFile>([&] { return checkpoints.resume(); }).find("no checkpoint verifies"),
            std::string::npos);
  checkpoints.save(state_at(2), 2);
  EXPECT_EQ(checkpoints.resume().value().step, 2U);
}

TEST_F(CheckpointFolder, ADamagedFileNeverPushesOutASoundOne) {
  run({.keep_last = 4}, 1, {2, 1, 5, 5});
  damage(2);
  damage(4);
  run({.keep_last = 2, .keep_best = 1}, 5, {9});
  EXPECT_EQ(steps(), (Steps{1, 2, 3, 4, 5}));
}

TEST_F(CheckpointFolder, KeepsAndWarnsOfAStepBelowTheHighest) {
  run({}, 100, {1});
  std::string warning;
  run({.keep_last = 1, .work = {.on_warning = [&](std::string_view text) { warning = text; }}}, 1, {2, 2});
  EXPECT_EQ(steps(), (Steps{2, 100}));
  EXPECT_TRUE(warning.ends_with("saved step 2, but resume will take the higher step 100"));
}

TEST_F(CheckpointFolder, ClearsLeftoversAndTouchesNothingElse) {
  run({}, 5, {1});
  const std::string leftover = "." + file(9).filename().string() + ".0123456789abcdef.modelkeep-tmp";
  fs::copy(file(5), folder / leftover);
  fs::copy(file(5), file(1));
  fs::copy(file(5), folder / "checkpoint-5.safetensors");
  save(state_at(2), file(2));
  fs::create_directory(file(3));
  write_text(folder / ".other.0123456789abcdef.modelkeep-tmp", "another program is saving this");
  std::vector<std::string> expected = folder.names();
  std::erase(expected, leftover);
  *std::ranges::find(expected, file(5).filename().string()) = file(6).filename();

  Checkpoints checkpoints(folder.path(), {.keep_last = 1, .keep_best = 0});
  EXPECT_EQ(checkpoints.resume().value().step, 5U);
  for (const std::uint64_t taken : {1U, 2U, 3U}) {
    EXPECT_NE(error_of<IoError>([&] { checkpoints.save(Record(), taken); }).find("will not replace"),
              std::string::npos);
  }
  checkpoints.save(state_at(6), 6);
  EXPECT_EQ(folder.names(), expected);
  EXPECT_EQ(list_checkpoints(folder.path()).front().problem, "its name is wrong: it holds step 5");
}

TEST_F(CheckpointFolder, RefusesASecondWriterButNotAReader) {
  {
    Checkpoints first(folder.path());
    first.save(state_at(1), 1);
    const Checkpoints moved = std::move(first);
    EXPECT_NE(error_of<IoError>([&] { Checkpoints second(folder.path()); }).find("another writer"),
              std::string::npos);
    EXPECT_EQ(steps(), Steps{1});
  }
  EXPECT_NO_THROW(Checkpoints{folder.path()});
}

TEST_F(CheckpointFolder, TheLockDiesWithItsProcessThoughAChildLivesOn) {
  std::array<int, 2> ready = {};
  std::array<int, 2> alive = {};
  ASSERT_EQ(::pipe(ready.data()) | ::pipe(alive.data()), 0);
  char byte = 0;
  const pid_t writer = ::fork();
  if (writer == 0) {
    ::close(alive[1]);
    Checkpoints checkpoints(folder.path());
    if (::fork() == 0) {
      try {
        checkpoints.save(Record(), 1);
      } catch (const InvalidInput&) {
        byte = 'r';
      }
      if (::write(ready[1], &byte, 1) != 1) ::_exit(1);
    }
    ::_exit(static_cast<int>(::read(alive[0], &byte, 1)));
  }
  ::close(ready[1]);
  EXPECT_EQ(::read(ready[0], &byte, 1), 1);
  EXPECT_EQ(byte, 'r') << "the forked child could save";
  EXPECT_THROW(Checkpoints{folder.path()}, IoError);
  ::kill(writer, SIGKILL);
  ::waitpid(writer, nullptr, 0);
  EXPECT_NO_THROW(Checkpoints{folder.path()});
  for (const int end : {ready[0], alive[0], alive[1]}) ::close(end);
}

TEST_F(CheckpointFolder, SaveAsyncReturnsBeforeWritingAndKeepsWhatItCaptured) {
  TestDisk disk;
  Checkpoints checkpoints(folder.path());
  std::promise<void> proceed;
  disk.before = [gate = proceed.get_future().share()](std::string_view call) {
    if (call == "write") gate.wait();
    return 0;
  };
  Record state = state_at(1);
  checkpoints.save_async(state, 1, 0.5);
  state.set("w", "changed");
  EXPECT_FALSE(fs::exists(file(1)));
  proceed.set_value();
  EXPECT_EQ(checkpoints.resume().value().state.fields(), state_at(1));
}

TEST_F(CheckpointFolder, AFailedSaveIsReportedOnceAndCostsNoCheckpoint) {
  TestDisk disk;
  std::string warning;
  {
    Checkpoints checkpoints(
        folder.path(),
        {.keep_last = 1, .work = {.on_warning = [&](std::string_view text) { warning = text; }}});
    checkpoints.save(state_at(1), 1);
    disk.free_bytes = 100;
    EXPECT_THROW(checkpoints.save(state_at(2), 2), IoError);
    checkpoints.save_async(state_at(2), 2);
    EXPECT_EQ(error_of<IoError>([&] { checkpoints.wait(); }),
              file(2).string() + ": cannot write: No space left on device");
    EXPECT_NO_THROW(checkpoints.wait());
    checkpoints.save_async(state_at(3), 3);
  }
  EXPECT_TRUE(warning.starts_with("the last checkpoint was not saved"));
  EXPECT_EQ(steps(), Steps{1});
}

TEST_F(CheckpointFolder, APowerCutNeverCostsASaveThatReturned) {
  run({}, 1, {1});
  std::vector<std::pair<std::uint64_t, FolderState>> cuts;
  {
    VolatileDisk disk(folder.path());
    Checkpoints checkpoints(folder.path(), {.keep_last = 1, .keep_best = 0});
    for (std::uint64_t step = 2; step <= 4; ++step) {
      disk.before = [&, step](std::string_view /*call*/) {
        for (FolderState& state : disk.after_power_cut()) cuts.emplace_back(step - 1, std::move(state));
        return 0;
      };
      checkpoints.save(state_at(step), step);
    }
  }
  ASSERT_GT(cuts.size(), 30U);
  for (const auto& [saved, state] : cuts) {
    const ScratchFolder restarted;
    for (const auto& [name, content] : state) write_text(restarted / name, content);
    const Checkpoint found = Checkpoints(restarted.path()).resume().value();
    EXPECT_GE(found.step, saved);
    EXPECT_TRUE(found.skipped.empty());
  }
}

TEST_F(CheckpointFolder, ARunThatIsKilledAtRandomMomentsOnlyMovesForward) {
  const CheckpointOptions options{.keep_last = 2};
  run(options, 1, {0});
  std::mt19937 random(1);
  std::uint64_t reached = 1;
  for (int round = 0; round < 150; ++round) {
    kill_during(random() % 150, static_cast<long>(random() % 100'000), [&](TestDisk& disk) {
      disk.has_unnamed_files = round % 2 == 0;
      disk.longest_transfer = 128;
      Checkpoints checkpoints(folder.path(), options);
      for (std::uint64_t step = reached + 1; step < reached + 10; ++step)
        checkpoints.save(state_at(step), step, 1);
    });
    Checkpoints checkpoints(folder.path(), options);
    const Checkpoint found = checkpoints.resume().value();
    ASSERT_GE(found.step, reached);
    ASSERT_EQ(found.state.fields(), state_at(found.step));
    ASSERT_TRUE(found.skipped.empty());
    ASSERT_EQ(checkpoints.best().value().step, 1U);
    ASSERT_EQ(folder.names().size(), steps().size() + 1) << "only the lock file may lie beside them";
    reached = found.step;
  }
  EXPECT_GT(reached, 10U);
}

TEST_F(CheckpointFolder, ASaveOpensNoMoreFilesAsTheFolderGrows) {
  TestDisk disk;
  run({.keep_last = 1000}, 1, std::vector<std::optional<double>>(200, 1));
  int reads = 0;
  Checkpoints checkpoints(folder.path(), {.keep_last = 1000});
  disk.before = [&](std::string_view call) {
    reads += call == "read" ? 1 : 0;
    return 0;
  };
  for (std::uint64_t step = 201; step <= 220; ++step) checkpoints.save(state_at(step), step, 1);
  EXPECT_EQ(reads, 0);
}

TEST_F(CheckpointFolder, ALargeFolderKeepsWhatSortingItWould) {
  const TestDisk without_syncs;
  constexpr std::size_t last = 70;
  constexpr std::size_t best = 20;
  Checkpoints checkpoints(folder.path(), {.keep_last = last, .keep_best = best});
  std::map<std::uint64_t, double> expected;
  std::mt19937 random(1);
  for (std::uint64_t round = 0; round < 400; ++round) {
    const std::uint64_t step = round + (random() % 100);
    expected[step] = static_cast<double>(random() % 50);
    checkpoints.save(state_at(step), step, expected[step]);

    Steps order;
    for (const auto& [present, metric] : expected) order.push_back(present);
    std::set<std::uint64_t> kept = {step};
    std::copy_n(order.rbegin(), std::min(last, order.size()), std::inserter(kept, kept.end()));
    std::ranges::stable_sort(order, {}, [&](std::uint64_t present) { return expected[present]; });
    std::copy_n(order.begin(), std::min(best, order.size()), std::inserter(kept, kept.end()));
    std::erase_if(expected, [&](const auto& entry) { return !kept.contains(entry.first); });
    if (round % 20 != 19) continue;
    ASSERT_EQ(steps(), Steps(kept.begin(), kept.end())) << round;
  }
}

TEST_F(CheckpointFolder, FilesThatTheUserDeletedDoNotCountAsKept) {
  const TestDisk without_syncs;
  for (const std::size_t kept : {3U, 200U}) {
    Checkpoints checkpoints(folder.path(), {.keep_last = kept});
    for (std::uint64_t step = 1; step <= kept; ++step) checkpoints.save(state_at(step), step);
    for (std::uint64_t step = 2; step <= kept; ++step) fs::remove(file(step));
    // A file system's clock may not have ticked since the last save.
    fs::last_write_time(folder.path(), fs::last_write_time(folder.path()) + std::chrono::seconds(1));
    checkpoints.save(state_at(kept + 1), kept + 1);
    EXPECT_EQ(steps(), (Steps{1, kept + 1}));
    fs::remove(file(kept + 1));
  }
}

TEST_F(CheckpointFolder, IsNotListedAsEmptyWhenTheWriterOvertakesTheReader) {
  TestDisk disk;
  Checkpoints checkpoints(folder.path(), {.keep_last = 1});
  checkpoints.save(state_at(1), 1);
  std::uint64_t saved = 1;
  bool saving = false;
  disk.before = [&](std::string_view call) {
    if (call != "open" || saving || saved == 5) return 0;
    saving = true;
    ++saved;
    checkpoints.save(state_at(saved), saved);
    saving = false;
    return 0;
  };
  EXPECT_EQ(steps(), Steps{5});
}

TEST_F(CheckpointFolder, WaitingCanBeCancelledAndTheSaveStillEnds) {
  TestDisk disk;
  std::promise<void> proceed;
  {
    Checkpoints checkpoints(folder.path(), {.work = {.should_stop = [] { return true; }}});
    disk.before = [gate = proceed.get_future().share()](std::string_view call) {
      if (call == "write") gate.wait();
      return 0;
    };
    checkpoints.save_async(state_at(1), 1);
    EXPECT_THROW(checkpoints.wait(), Cancelled);
    proceed.set_value();
  }
  EXPECT_EQ(steps(), Steps{1});
}

TEST_F(CheckpointFolder, ValuesThatChangeDuringASaveCostNoCheckpoint) {
  TestDisk disk;
  std::vector<double> live(1'200'000);
  const Record state{{"w", Tensor(DType::f64, {live.size()}, live.data(), nullptr)}};
  Checkpoints checkpoints(folder.path(), {.keep_last = 1});
  checkpoints.save(state, 1);
  disk.before = [&](std::string_view call) {
    if (call == "write") live.back() += 1;
    return 0;
  };
  EXPECT_TRUE(error_of<InvalidInput>([&] {
                checkpoints.save(state, 2);
              }).starts_with(file(2).string() + ": w: its values changed while it was being saved"));
  EXPECT_EQ(checkpoints.resume().value().step, 1U);
}

TEST_F(CheckpointFolder, SavingTheBestStepAgainNeverLosesItSilently) {
  std::vector<std::string> warnings;
  Checkpoints checkpoints(
      folder.path(),
      {.keep_last = 1, .work = {.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }}});
  checkpoints.save(state_at(1), 1, 0.5);
  checkpoints.save(state_at(1), 1);
  checkpoints.save(state_at(2), 2);
  EXPECT_EQ(checkpoints.best().value().metric, 0.5);
  EXPECT_FALSE(checkpoints.resume().value().metric);

  checkpoints.save(state_at(2), 2, 0.25);
  checkpoints.save(state_at(2), 2, 0.125);
  EXPECT_TRUE(warnings.empty());
  checkpoints.save(state_at(2), 2, 3);
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_TRUE(warnings[0].ends_with("saving step 2 again replaced the best checkpoint, of metric 0.125"));
}

}  // namespace
}  // namespace modelkeep::testing
