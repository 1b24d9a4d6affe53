#include "core/cpu_limits.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "core/sizes.h"

namespace modelkeep {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t no_cpu_limit = SIZE_MAX;

/// A quota is so many microseconds of CPU time in each period. "max" or -1 means that there is none.
std::size_t quota_of_group(const fs::path& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return no_cpu_limit;
  return ceil_div(static_cast<std::size_t>(quota), static_cast<std::size_t>(period));
}

bool lists_cpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

/// The process's group, from lines of the form "ID:CONTROLLERS:GROUP". Version 2 of control groups has one
/// hierarchy, whose line names no controller, and version 1 has one for each controller.
fs::path group_of(const fs::path& process, bool version_2) {
  std::ifstream lines(process / "cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, group)) {
    if (version_2 ? controllers.empty() : lists_cpu(controllers)) return group;
  }
  return "/";
}

/// `mount` is a line of mountinfo: "ID PARENT DEVICE ROOT FOLDER ... - TYPE SOURCE OPTIONS". A container
/// often sees only its own part of the hierarchy, and ROOT says which.
std::size_t quota_under_mount(const std::string& mount, const fs::path& process) {
  std::istringstream line(mount);
  const std::vector<std::string> words(std::istream_iterator<std::string>(line), {});
  if (words.size() < 10) return no_cpu_limit;
  const std::string& type = words[words.size() - 3];
  if (type != "cgroup2" && (type != "cgroup" || !lists_cpu(words.back()))) return no_cpu_limit;

  fs::path folder = words[4];
  std::size_t quota = quota_of_group(folder);
  for (const fs::path& part : group_of(process, type == "cgroup2").lexically_relative(words[3])) {
    if (part == "..") break;
    folder /= part;
    quota = std::min(quota, quota_of_group(folder));
  }
  return quota;
}

/// OpenMP allows a list, such as "4,2", whose first number is for the outermost loops.
std::size_t threads_in_environment() {
  const char* text = std::getenv("OMP_NUM_THREADS");  // NOLINT(concurrency-mt-unsafe): read once
  const long threads = text == nullptr ? 0 : std::strtol(text, nullptr, 10);
  return threads > 0 ? static_cast<std::size_t>(threads) : no_cpu_limit;
}

/// 0 until it has been read. A forked worker reads it again, since it may be given its own environment.
std::atomic<std::size_t> process_limit = 0;
const int forget_limit_in_child = ::pthread_atfork(nullptr, nullptr, [] { process_limit = 0; });

std::size_t allowed_cpus() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    return static_cast<std::size_t>(CPU_COUNT(&allowed));
  return std::max(std::thread::hardware_concurrency(), 1U);
}

}  // namespace

std::optional<std::size_t> cpu_quota(const fs::path& process) {
  std::size_t quota = no_cpu_limit;
  std::ifstream mounts(process / "mountinfo");
  for (std::string mount; std::getline(mounts, mount);)
    quota = std::min(quota, quota_under_mount(mount, process));
  return quota == no_cpu_limit ? std::nullopt : std::optional(quota);
}

std::size_t default_thread_count() {
  std::size_t limit = process_limit;
  if (limit == 0) {
    limit = std::min(threads_in_environment(), cpu_quota("/proc/self").value_or(no_cpu_limit));
    process_limit = limit;
  }
  return std::min(limit, allowed_cpus());
}

}  // namespace modelkeep
