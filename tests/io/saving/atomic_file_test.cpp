#include "io/atomic_file.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <set>
#include <thread>

#include "io/source.h"
#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/disks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

class AtomicFile : public ::testing::Test {
 protected:
  AtomicFile() { write_text(path, "old"); }

  static void put(const fs::path& target, std::string_view text, bool durable = true) {
    write_atomically(target, durable, [&](ByteSink& sink) { sink.write_text(text); });
  }
  void expect_only(const std::string& text) const {
    EXPECT_EQ(read_text(path), text);
    EXPECT_EQ(folder.names(), Names{"model"});
  }

  ScratchFolder folder;
  fs::path path = folder / "model";
};

TEST_F(AtomicFile, AFailureAtAnyCallLeavesAWholeFileAndNoLitter) {
  std::set<std::string> refused;
  for (const bool unnamed : {true, false}) {
    for (std::size_t failing = 0, calls = 1; failing < calls; ++failing) {
      write_text(path, "old");
      TestDisk disk;
      disk.has_unnamed_files = unnamed;
      disk.longest_transfer = 2;
      calls = 0;
      std::string failed;
      disk.before = [&](std::string_view call) {
        if (calls++ != failing) return 0;
        failed = call;
        return EIO;
      };
      try {
        put(path, "newer");
        expect_only("newer");
      } catch (const IoError& error) {
        refused.insert(failed);
        EXPECT_EQ(error.code(), std::errc::io_error);
        EXPECT_EQ(error.place().file, path);
        expect_only(error.problem().starts_with("saved, but a power cut may undo it") ? "newer" : "old");
      }
      calls = std::max(calls, failed.empty() ? 0 : failing + 2);
    }
  }
  EXPECT_EQ(refused, (std::set<std::string>{"open", "set_mode", "write", "link", "sync", "close", "rename"}));
}

TEST_F(AtomicFile, AFullDiskAtAnyByteLeavesTheOldFile) {
  for (std::size_t room = 0; room < 10; ++room) {
    TestDisk disk;
    disk.has_unnamed_files = room % 2 == 0;
    disk.free_bytes = room;
    EXPECT_EQ(error_of<IoError>([&] { put(path, "0123456789"); }),
              path.string() + ": cannot write: No space left on device");
    expect_only("old");
  }
}

TEST_F(AtomicFile, ShortWritesAndReadsLoseNothing) {
  std::mt19937 random(1);
  std::string text(5'000'000, ' ');
  for (std::size_t i = 0; i < text.size(); i += 97) text[i] = static_cast<char>(random());
  TestDisk disk;
  disk.longest_transfer = 99'991;
  write_atomically(path, true, [&](ByteSink& sink) {
    sink.reserve(text.size());
    for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1U << (random() % 21);
      sink.write_text(std::string_view(text).substr(at, size));
    }
  });
  EXPECT_TRUE(text_of(Source::open(path).bytes()) == text);
}

TEST_F(AtomicFile, AnEncoderThatGivesUpLeavesTheOldFile) {
  for (const bool unnamed : {true, false}) {
    TestDisk disk;
    disk.has_unnamed_files = unnamed;
    const auto give_up = [](ByteSink& sink) {
      sink.write_text(std::string(1'000'000, 'x'));
      throw InvalidInput("no");
    };
    EXPECT_THROW(write_atomically(path, true, give_up), InvalidInput);
    expect_only("old");
  }
}

TEST_F(AtomicFile, APowerCutAtAnyMomentLeavesTheOldFileOrTheNew) {
  for (const bool durable : {true, false}) {
    write_text(path, "old");
    VolatileDisk disk(folder.path());
    disk.longest_transfer = 1;
    const auto outcomes = [&] {
      std::set<std::string> contents;
      for (const FolderState& state : disk.after_power_cut()) contents.insert(state.at("model"));
      return contents;
    };
    std::set<std::string> during;
    disk.before = [&](std::string_view /*call*/) {
      during.merge(outcomes());
      return 0;
    };
    put(path, "new", durable);
    if (durable) {
      EXPECT_EQ(during, (std::set<std::string>{"old", "new"}));
      EXPECT_EQ(outcomes(), std::set<std::string>{"new"});
    } else {
      // The simulation does catch a save that skips the syncs.
      EXPECT_EQ(outcomes(), (std::set<std::string>{"old", ""}));
    }
  }
}

TEST_F(AtomicFile, AThousandKillsLeaveTheOldModelOrTheNew) {
  const auto version = [](int round) {
    return Model("record", {{"w", Tensor(std::vector<int>(8192, round))}});
  };
  const SaveOptions options{.format = "safetensors"};
  const std::size_t size = save_to_bytes(version(0)).size();
  constexpr std::size_t write_size = 512;
  save(version(0), path, options);

  std::mt19937 random(1);
  int held = 0;
  int mid_write = 0;
  int replaced = 0;
  for (int round = 1; round <= 1000; ++round) {
    const Model next = version(round);
    const std::size_t call = random() % ((size / write_size) + 10);
    const std::size_t written = kill_during(call, static_cast<long>(random() % 10'000), [&](TestDisk& disk) {
      disk.has_unnamed_files = round % 2 == 0;
      disk.longest_transfer = write_size;
      save(next, path, options);
    });
    mid_write += written > 0 && written + write_size < size ? 1 : 0;
    const Record found = load(path).fields();
    if (found == next.fields()) {
      held = round;
      ++replaced;
    }
    ASSERT_TRUE(found == version(held).fields()) << round;
  }
  EXPECT_GE(mid_write, 500);
  EXPECT_GT(replaced, 0);
  RecordProperty("mid_write", mid_write);
  for (const std::string& name : folder.names()) EXPECT_EQ(intended_name(name).value_or(name), "model");
}

TEST_F(AtomicFile, AKillInMidWriteLeavesNoLitterWhereFilesNeedNoName) {
  if (!Descriptor(FileSystem().open_unnamed(folder.path(), 0600))) GTEST_SKIP() << "not on this file system";
  kill_during(SIZE_MAX, 0, [&](TestDisk& /*disk*/) {
    write_atomically(path, true, [](ByteSink& sink) {
      sink.write_text(std::string(1'000'000, 'x'));
      ::raise(SIGKILL);
    });
  });
  expect_only("old");
}

TEST_F(AtomicFile, KeepsTheModeOfAnOldFileAndHonoursUmaskForANewOne) {
  const mode_t before = ::umask(027);
  for (const int mode : {0600, 0666, 0444, 0755}) {
    fs::permissions(path, fs::perms(mode));
    put(path, "new", false);
    EXPECT_EQ(fs::status(path).permissions(), fs::perms(mode));
  }
  put(folder / "fresh", "new", false);
  ::umask(before);
  EXPECT_EQ(fs::status(folder / "fresh").permissions(), fs::perms(0640));
}

TEST_F(AtomicFile, ASymlinkStaysALink) {
  fs::create_directory(folder / "links");
  fs::create_symlink("../model", folder / "links/first");
  fs::create_symlink("links/first", folder / "second");
  put(folder / "second", "new");
  EXPECT_EQ(read_text(path), "new");
  EXPECT_TRUE(fs::is_symlink(folder / "second") && fs::is_symlink(folder / "links/first"));

  fs::create_symlink("absent", folder / "dangling");
  put(folder / "dangling", "made");
  EXPECT_EQ(read_text(folder / "absent"), "made");

  fs::create_symlink("loop", folder / "loop");
  EXPECT_THROW(put(folder / "loop", "new"), IoError);
}

TEST_F(AtomicFile, PipesAndOpenFilesAreWrittenDirectly) {
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  std::jthread writer([&] { put(folder / "pipe", std::string(200'000, 'p')); });
  EXPECT_EQ(Source::open(folder / "pipe").bytes().size(), 200'000U);
  EXPECT_TRUE(fs::is_fifo(folder / "pipe"));

  const Descriptor redirected(::open(path.c_str(), O_WRONLY | O_APPEND));
  put("/dev/fd/" + std::to_string(redirected.get()), " and more");
  EXPECT_EQ(read_text(path), "old and more");
}

TEST_F(AtomicFile, TakesTheLongestNameAndRefusesWhatIsNoFile) {
  const fs::path longest = folder / std::string(255, 'n');
  put(longest, "new");
  EXPECT_EQ(read_text(longest), "new");
  EXPECT_EQ(error_of<IoError>([&] { put(folder.path(), ""); }),
            folder.path().string() + ": cannot write: Is a directory");
  EXPECT_TRUE(error_of<IoError>([&] {
                put(folder / "absent/model", "");
              }).ends_with("absent/model: cannot create: No such file or directory"));
  EXPECT_THROW(put("", ""), IoError);
  EXPECT_THROW(put(folder / "absent/", ""), IoError);
}

TEST_F(AtomicFile, AnOpenSourceOutlivesItsReplacementButNotATruncation) {
  put(path, std::string(10'000, 'a'));
  const Source first = Source::open(path);
  put(path, std::string(10'000, 'b'));
  EXPECT_EQ(text_of(first.bytes()), std::string(10'000, 'a'));

  const Source second = Source::open(path);
  fs::resize_file(path, 5000);
  EXPECT_EQ(error_of<CorruptFile>([&] { return second.bytes(); }),
            path.string() + ": byte 5000: the file shrank while it was read");
}

TEST_F(AtomicFile, ReadErrorsNameTheFile) {
  EXPECT_EQ(error_of<IoError>([&] { return Source::open(folder.path()); }),
            folder.path().string() + ": cannot open: Is a directory");
  TestDisk disk;
  disk.before = [](std::string_view call) { return call == "read" ? EIO : 0; };
  EXPECT_EQ(error_of<IoError>([&] { return Source::open(path); }),
            path.string() + ": cannot read: Input/output error");
}

}  // namespace
}  // namespace modelkeep::testing
