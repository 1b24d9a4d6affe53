#include "core/parallel.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "core/step_sharing.h"
#include "core/thread_pool.h"
#include "core/work_scope.h"
#include "support/checks.h"

namespace modelkeep {
namespace {

const WorkOptions four_threads{.threads = 4};

bool visits_each_once(std::size_t count, std::size_t grain) {
  std::vector<int> visits(count);
  parallel_for(count, grain, [&](std::size_t begin, std::size_t end) {
    const bool whole_chunk = begin % grain == 0 && end == std::min(begin + grain, count);
    for (std::size_t i = begin; i < end; ++i) visits[i] += whole_chunk ? 1 : 2;
  });
  return std::ranges::all_of(visits, [](int times) { return times == 1; });
}

/// Returns only if two threads are inside the loop at once.
void meet_another_thread() {
  std::atomic<int> arrived = 0;
  parallel_for(2, 1, [&](std::size_t, std::size_t) {
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
  });
}

TEST(ParallelFor, VisitsEachIndexOnceInFixedChunks) {
  const WorkScope scope(four_threads);
  for (const std::size_t count : {0U, 1U, 7U, 8U, 1000U}) EXPECT_TRUE(visits_each_once(count, 7)) << count;
}

TEST(ParallelFor, ServesSeveralCallersAndNestedCalls) {
  std::atomic<int> failures = 0;
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      const WorkScope scope(four_threads);
      parallel_for(50, 1, [&](std::size_t, std::size_t) { failures += visits_each_once(100, 3) ? 0 : 1; });
    });
  }
  callers.clear();
  EXPECT_EQ(failures, 0);
}

TEST(ParallelFor, RethrowsTheErrorOfTheEarliestChunk) {
  const WorkScope scope(four_threads);
  const auto fail_from_ten = [](std::size_t begin, std::size_t) {
    if (begin >= 10) throw InvalidInput(std::to_string(begin));
  };
  for (int round = 0; round < 50; ++round)
    EXPECT_EQ(testing::error_of([&] { parallel_for(100, 1, fail_from_ten); }), "10");
}

TEST(ParallelFor, StopsWhenTheCallerAsks) {
  int chunks = 0;
  const WorkOptions work{.threads = 1, .should_stop = [&] { return chunks == 3; }};
  const WorkScope scope(work);
  EXPECT_THROW(parallel_for(100, 1, [&](std::size_t, std::size_t) { ++chunks; }), Cancelled);
  EXPECT_EQ(chunks, 3);
}

TEST(ParallelFor, StopsALoopWithinAnotherThreadsChunk) {
  std::atomic<bool> helper_started = false;
  const WorkOptions work{.threads = 2, .should_stop = [&] { return helper_started.load(); }};
  const WorkScope scope(work);
  const auto caller = std::this_thread::get_id();
  std::atomic<int> arrived = 0;
  const auto chunk = [&](std::size_t, std::size_t) {
    ++arrived;
    while (arrived < 2) std::this_thread::yield();
    if (std::this_thread::get_id() == caller) return;
    helper_started = true;
    parallel_for(10'000, 1,
                 [](std::size_t, std::size_t) { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
    ADD_FAILURE() << "the inner loop ran to its end";
  };
  EXPECT_THROW(parallel_for(2, 1, chunk), Cancelled);
}

TEST(ParallelFor, HasThreadsAgainInAForkedChild) {
  const WorkScope scope(four_threads);
  meet_another_thread();
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(20);
    meet_another_thread();
    ::_exit(visits_each_once(1000, 3) ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(RunParts, RunsEachPartOnceWhetherTheHelpersWatchOrSleep) {
  std::vector<int> runs(5), expected(5);
  for (std::size_t round = 0; round < 3000; ++round) {
    const std::size_t parts = 1 + (round % 5);
    run_parts(parts, [&](std::size_t part) { ++runs[part]; }, [] {});
    for (std::size_t part = 0; part < parts; ++part) ++expected[part];
    ASSERT_EQ(runs, expected);
    if (round % 97 == 0) std::this_thread::sleep_for(std::chrono::microseconds(round / 20));
  }
}

TEST(StepSharing, CoversEachItemOnceOnAnyNumberOfThreads) {
  for (const std::size_t items : {1, 2, 3, 8, 100}) {
    for (const std::size_t work : {0, 20'000, 45'000, 10'000'000}) {
      StepSharing sharing(items, work);
      std::vector<int> visits(items);
      for (std::size_t threads = 1; threads <= 6; ++threads) {
        sharing.run(threads, [&](std::size_t begin, std::size_t end) {
          for (std::size_t i = begin; i < end; ++i) ++visits.at(i);
        });
      }
      EXPECT_EQ(visits, std::vector<int>(items, 6)) << work;
    }
  }
}

TEST(StepSharing, GivesTheCallerMoreItemsWhileItHasToWait) {
  StepSharing sharing(8, 1'000'000);
  std::vector<std::size_t> shares;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (shares.size() < 4 && std::chrono::steady_clock::now() < deadline) {
    sharing.run(2, [&](std::size_t begin, std::size_t end) {
      if (begin > 0) return std::this_thread::sleep_for(std::chrono::microseconds(200));
      if (end < 8 && (shares.empty() || end > shares.back())) shares.push_back(end);
    });
  }
  EXPECT_EQ(shares, (std::vector<std::size_t>{4, 5, 6, 7}));
}

TEST(StepSharing, WorksAloneAfterAnotherThreadHeldItUp) {
  StepSharing sharing(2, 1'000'000);
  std::atomic<int> ranges = 0;
  const auto count_ranges = [&](std::size_t, std::size_t) { ++ranges; };
  sharing.run(2, count_ranges);
  ASSERT_EQ(ranges, 2);
  // The first step may have been held up too, and then the next ones are not shared.
  for (bool was_shared = false; !was_shared;) {
    sharing.run(2, [&](std::size_t begin, std::size_t) {
      if (begin == 0) return;
      was_shared = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    });
  }
  ranges = 0;
  sharing.run(2, count_ranges);
  EXPECT_EQ(ranges, 1);
}

TEST(ThreadCount, FollowsTheCpuAffinity) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(::sched_getcpu(), &one);
    ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(thread_count(), 1U);
  }).join();
}

TEST(WorkScope, InheritsWhatItLeavesUnset) {
  std::string heard;
  const WorkOptions outer{.threads = 3, .on_warning = [&](std::string_view message) { heard = message; }};
  const WorkScope outer_scope(outer);
  {
    const WorkScope inner_scope(four_threads);
    warn("bell\a");
    EXPECT_EQ(thread_count(), 4U);
  }
  EXPECT_EQ(heard, "bell\\x07");
  EXPECT_EQ(thread_count(), 3U);
}

}  // namespace
}  // namespace modelkeep
