#include "core/cpu_limits.h"

#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "core/parallel.h"
#include "core/work_scope.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

/// A made-up /proc/self, with a hierarchy of control groups that is mounted from `root` down.
class CpuQuota : public ::testing::Test {
 protected:
  void mount(const std::string& root, const std::string& type, const std::string& groups) const {
    write_text(process / "mountinfo", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 20 0:26 " + root + " " +
                                          (process / "groups").string() + " rw shared:4 - " + type + "\n");
    write_text(process / "cgroup", groups);
  }
  void set(const std::filesystem::path& file, std::string_view text) const {
    std::filesystem::create_directories((process / "groups" / file).parent_path());
    write_text(process / "groups" / file, text);
  }

  ScratchFolder process;
};

TEST_F(CpuQuota, OfVersion2IsTheTightestOnTheWayDownRoundedUp) {
  EXPECT_EQ(cpu_quota(process.path()), std::nullopt);
  mount("/", "cgroup2 cgroup2 rw", "0::/pod/box\n");
  set("pod/box/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(process.path()), std::nullopt);
  set("pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(process.path()), 3U);
  set("pod/box/cpu.max", "10000 100000\n");
  EXPECT_EQ(cpu_quota(process.path()), 1U);
}

TEST_F(CpuQuota, OfVersion1IsFoundInAContainerThatSeesOnlyItsOwnGroup) {
  mount("/docker/abc", "cgroup cgroup rw,cpu,cpuacct", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n");
  set("cpu.cfs_period_us", "50000\n");
  set("cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(process.path()), std::nullopt);
  set("cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(cpu_quota(process.path()), 4U);
}

[[noreturn]] void exit_with_thread_count(const char* omp_threads, std::size_t stated) {
  ::setenv("OMP_NUM_THREADS", omp_threads, 1);  // NOLINT(concurrency-mt-unsafe): the child has one thread
  const WorkOptions work{.threads = stated};
  const WorkScope scope(work);
  std::_Exit(static_cast<int>(thread_count()));
}

TEST(DefaultThreads, FollowOpenMpUnlessTheCallerStatesThem) {
  EXPECT_GE(default_thread_count(), 1U);
  EXPECT_EXIT(exit_with_thread_count("1", 0), ::testing::ExitedWithCode(1), "");
  EXPECT_EXIT(exit_with_thread_count("1,8", 0), ::testing::ExitedWithCode(1), "");
  EXPECT_EXIT(exit_with_thread_count("1", 5), ::testing::ExitedWithCode(5), "");
}

bool blocks(int signal) {
  sigset_t mask;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return ::sigismember(&mask, signal) == 1;
}

TEST(PoolThreads, LeaveSignalsToTheProgram) {
  const WorkOptions work{.threads = 2};
  const WorkScope scope(work);
  const bool caller_blocked = blocks(SIGTERM);
  std::atomic<bool> helped = false;
  parallel_for(2, 1, [&, caller = std::this_thread::get_id()](std::size_t, std::size_t) {
    if (std::this_thread::get_id() != caller) {
      EXPECT_TRUE(blocks(SIGINT) && blocks(SIGTERM) && blocks(SIGUSR1));
      helped = true;
    }
    while (!helped) std::this_thread::yield();
  });
  EXPECT_EQ(blocks(SIGTERM), caller_blocked);
}

}  // namespace
}  // namespace modelkeep::testing
