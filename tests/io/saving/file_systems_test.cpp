#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <thread>

#include "core/work_scope.h"
#include "io/atomic_file.h"
#include "io/input_file.h"
#include "io/source.h"
#include "modelkeep/checkpoints.h"
#include "modelkeep/detail/temporary_files.h"
#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/disks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr const char* access_acl = "system.posix_acl_access";

/// The owner and user 61001 may read and write, and nobody else may do anything.
std::string acl_with_one_user() {
  constexpr std::uint32_t no_id = UINT32_MAX;
  const std::array<std::uint32_t, 11> words = {2,     0x60001, no_id, 0x60002, 61001, 0x00004,
                                               no_id, 0x60010, no_id, 0x00020, no_id};
  return std::string(text_of(std::as_bytes(std::span(words))));
}

bool set_attribute(const std::filesystem::path& path, const char* name, const std::string& value) {
  return ::setxattr(path.c_str(), name, value.data(), value.size(), 0) == 0;
}

std::string attribute(const std::filesystem::path& path, const char* name) {
  std::string value(256, '\0');
  const ssize_t size = ::getxattr(path.c_str(), name, value.data(), value.size());
  return size < 0 ? "absent" : value.substr(0, static_cast<std::size_t>(size));
}

std::string path_of(int descriptor) { return "/dev/fd/" + std::to_string(descriptor); }

class UsersFiles : public ::testing::Test {
 protected:
  UsersFiles() { write_text(path, "old"); }

  static void put(const std::filesystem::path& target, std::string_view text) {
    write_atomically(target, true, [&](ByteSink& sink) { sink.write_text(text); });
  }
  static void refuse(TestDisk& disk, std::string refused, int error) {
    disk.before = [refused = std::move(refused), error](std::string_view call) {
      return call == refused ? error : 0;
    };
  }

  ScratchFolder folder;
  std::filesystem::path path = folder / "model";
  std::vector<std::string> warnings;
  int polls_left = INT_MAX;
  WorkOptions work{.on_warning = [this](std::string_view text) { warnings.emplace_back(text); },
                   .should_stop = [this] { return --polls_left < 0; }};
  WorkScope scope{work};
};

TEST_F(UsersFiles, KeepTheirAclAndExtendedAttributes) {
  if (!set_attribute(path, access_acl, acl_with_one_user()) || !set_attribute(path, "user.note", "mine"))
    GTEST_SKIP() << "not on this file system";
  ASSERT_TRUE(set_attribute(path, "user.empty", ""));
  for (const int link_error : {0, EPERM}) {
    TestDisk disk;
    refuse(disk, "link", link_error);
    put(path, "new");
    EXPECT_EQ(attribute(path, access_acl), acl_with_one_user());
    EXPECT_EQ(attribute(path, "user.note"), "mine");
    EXPECT_EQ(attribute(path, "user.empty"), "");
  }
  TestDisk disk;
  refuse(disk, "set_attribute", EPERM);
  EXPECT_THAT(error_of<IoError>([&] { put(path, "open to the group"); }), HasSubstr(access_acl));
  EXPECT_EQ(read_text(path), "new");
  EXPECT_THAT(warnings, ::testing::Contains(HasSubstr("cannot keep the attribute user.note")));
}

TEST_F(UsersFiles, GainNoAclFromTheirFolder) {
  if (!set_attribute(folder.path(), "system.posix_acl_default", acl_with_one_user()))
    GTEST_SKIP() << "not on this file system";
  const auto mode = std::filesystem::status(path).permissions();
  put(path, "new");
  EXPECT_EQ(attribute(path, access_acl), "absent");
  EXPECT_EQ(std::filesystem::status(path).permissions(), mode);
  put(folder / "fresh", "new");
  EXPECT_EQ(attribute(folder / "fresh", access_acl), acl_with_one_user());
}

TEST_F(UsersFiles, AreSavedWithoutHardLinks) {
  const std::string text = std::string(1'500'000, 'x') + "end";
  for (const int error : {EPERM, ENOSYS, ENOTSUP, EXDEV, ENOENT}) {
    write_text(path, "old");
    TestDisk disk;
    refuse(disk, "link", error);
    put(path, text);
    EXPECT_TRUE(read_text(path) == text);
    EXPECT_THAT(folder.names(), ElementsAre("model"));
  }
}

TEST_F(UsersFiles, AreSavedWithoutSyncsAndTheLossIsNamed) {
  for (const int error : {EINVAL, ENOSYS, ENOTSUP}) {
    warnings.clear();
    TestDisk disk;
    refuse(disk, "sync", error);
    put(path, std::to_string(error));
    EXPECT_EQ(read_text(path), std::to_string(error));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("cannot sync a file, so a power cut"),
                                      HasSubstr("folder cannot be synced, so a power cut")));
  }
}

TEST_F(UsersFiles, CheckpointsWorkWithoutLocksOrSyncsAndSaySoOnce) {
  const auto running = folder / ".checkpoint-000000000009.safetensors.0123456789abcdef.modelkeep-tmp";
  write_text(running, "another writer may be saving this");
  TestDisk disk;
  disk.before = [](std::string_view call) { return call == "lock" ? ENOLCK : ENOSYS * int{call == "sync"}; };
  Checkpoints checkpoints(folder.path());
  checkpoints.save_async(Record(), 1);
  checkpoints.save(Record(), 2);
  EXPECT_EQ(checkpoints.resume().value().step, 2U);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("a second writer will not be refused"), HasSubstr("power cut"),
                                    HasSubstr("power cut")));
  EXPECT_TRUE(std::filesystem::exists(running));
}

TEST_F(UsersFiles, OneThatIsMountedAloneIsRefusedWithAdvice) {
  TestDisk disk;
  refuse(disk, "rename", EBUSY);
  EXPECT_THAT(error_of<IoError>([&] { put(path, "new"); }), HasSubstr("mount its folder instead"));
  EXPECT_THAT(folder.names(), ElementsAre("model"));
}

TEST_F(UsersFiles, ASignalHandlerCanRemoveTheTemporaryFile) {
  TestDisk disk;
  disk.has_unnamed_files = false;
  const StagedFile staged(path, true, [](ByteSink& sink) { sink.write_text("new"); });
  EXPECT_EQ(folder.names().size(), 2U);
  detail::remove_temporary_files();
  EXPECT_THAT(folder.names(), ElementsAre("model"));
}

TEST_F(UsersFiles, ADescriptorIsWrittenAndReadAtItsPosition) {
  const Descriptor file(::open(path.c_str(), O_RDWR));
  const std::string number = std::to_string(file.get());
  std::filesystem::create_symlink(path_of(file.get()), folder / "link");
  put(path_of(file.get()), "first ");
  put("/proc/self/fd/" + number, "second ");
  put(folder / "link", "third ");
  ASSERT_EQ(::write(file.get(), "own", 3), 3);
  EXPECT_EQ(read_text(path), "first second third own");

  ::lseek(file.get(), 13, SEEK_SET);
  EXPECT_EQ(text_of(Source::open(path_of(file.get())).bytes()), "third own");
  InputFile input(path_of(file.get()));
  Bytes bytes(20);
  EXPECT_EQ(input.size(), 9U);
  EXPECT_EQ(text_of(std::span(bytes).first(input.read(bytes))), "third own");

  const Descriptor read_only(::open(path.c_str(), O_RDONLY));
  EXPECT_THROW(put(path_of(read_only.get()), "new"), IoError);
}

TEST_F(UsersFiles, ASocketCarriesAFileWhetherOrNotItBlocks) {
  const std::string text(1'000'000, 's');
  for (const int flags : {0, int{SOCK_NONBLOCK}}) {
    std::array<int, 2> ends = {};
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | flags, 0, ends.data()), 0);
    const Descriptor reading(ends[0]);
    const std::jthread sender([&, writing = Descriptor(ends[1])] { put(path_of(writing.get()), text); });
    EXPECT_TRUE(text_of(Source::open(path_of(reading.get())).bytes()) == text);
  }
}

TEST_F(UsersFiles, WaitingForAPipeCanBeCancelled) {
  const auto pipe = folder / "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  const auto expect_cancelled = [&](int polls, const auto& action) {
    polls_left = polls;
    error_of<Cancelled>(action);
  };
  expect_cancelled(1, [&] { return Source::open(pipe); });
  expect_cancelled(1, [&] { put(pipe, "nobody reads"); });
  const Descriptor idle(::open(pipe.c_str(), O_RDWR));
  expect_cancelled(1, [&] { return Source::open(path_of(idle.get())); });
  expect_cancelled(36, [&] { put(path_of(idle.get()), std::string(10'000'000, 'x')); });
}

TEST_F(UsersFiles, AUrlIsNeverALocalPath) {
  const auto before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  for (const std::filesystem::path url :
       {"s3://bucket/m.safetensors", "s3:/bucket/m.safetensors", "file:///m", "simplecache::gs://bucket/m",
        "HTTPS://example.org/m"}) {
    EXPECT_THAT(error_of<IoError>([&] { save(Record(), url); }), HasSubstr("this is a URL"));
    EXPECT_THAT(error_of<IoError>([&] { put(url, ""); }), HasSubstr("this is a URL"));
    EXPECT_THAT(error_of<IoError>([&] { return load(url); }), HasSubstr("this is a URL"));
    EXPECT_THAT(error_of<IoError>([&] { return Checkpoints(url); }), HasSubstr("this is a URL"));
    EXPECT_THAT(error_of<IoError>([&] { return list_checkpoints(url); }), HasSubstr("this is a URL"));
  }
  EXPECT_THAT(folder.names(), ElementsAre("model"));
  std::filesystem::create_directory("run:");
  for (const char* local : {"run:/a", "./run://b", "12:30"}) EXPECT_NO_THROW(put(local, "local"));
  std::filesystem::current_path(before);
}

}  // namespace
}  // namespace modelkeep::testing
