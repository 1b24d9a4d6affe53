#include "core/lazy.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <functional>
#include <latch>
#include <thread>
#include <vector>

#include "core/work_scope.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

/// Calls `action` while another thread is in the middle of building 1.
void during_a_build(const Lazy<int>& lazy, const std::function<void()>& action) {
  std::latch begun(1);
  std::latch acted(1);
  const std::jthread builder([&] {
    lazy.get([&] {
      begun.count_down();
      acted.wait();
      return 1;
    });
  });
  begun.wait();
  action();
  acted.count_down();
}

TEST(Lazy, IsBuiltOnceHoweverManyThreadsAsk) {
  const Lazy<int> lazy;
  std::atomic<int> builds = 0;
  const auto build = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return ++builds;
  };
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i) threads.emplace_back([&] { EXPECT_EQ(lazy.get(build), 1); });
  threads.clear();
  EXPECT_EQ(builds, 1);
}

TEST(Lazy, AnotherThreadTriesAgainAfterAFailedBuild) {
  const Lazy<int> lazy;
  EXPECT_THROW(lazy.get([]() -> int { throw Cancelled("stop"); }), Cancelled);
  std::jthread([&] { EXPECT_EQ(lazy.get([] { return 2; }), 2); }).join();
}

TEST(Lazy, ABuildMayAskForItsOwnValue) {
  const Lazy<int> lazy;
  EXPECT_EQ(lazy.get([&] { return lazy.get([] { return 1; }) + 1; }), 1);
}

TEST(Lazy, WaitingForAnotherThreadsBuildCanBeCancelled) {
  const Lazy<int> lazy;
  const WorkOptions options{.should_stop = [] { return true; }};
  const WorkScope scope(options);
  during_a_build(lazy, [&] { EXPECT_THROW(lazy.get([] { return 2; }), Cancelled); });
}

TEST(Lazy, AForkDuringABuildBuildsItsOwn) {
  const Lazy<int> lazy;
  int status = 0;
  during_a_build(lazy, [&] {
    const pid_t child = ::fork();
    if (child == 0) ::_exit(lazy.get([] { return 2; }));
    ::waitpid(child, &status, 0);
  });
  EXPECT_EQ(WEXITSTATUS(status), 2);
}

}  // namespace
}  // namespace modelkeep
