// Prints the limits of this machine that the kernels can be held against: how fast it multiplies and adds,
// loads from the first-level cache, and reads and writes main memory. Each figure is the best of several
// tries, on one thread and then on all.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>
#include <vector>

#include "core/buffer.h"
#include "core/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "../bench/limits.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace limits::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;

/// Runs twelve independent chains of multiply-adds, and returns the number of operations on floats.
double multiply_add(std::size_t steps, float* result) {
  const Floats d;
  const Vector factor = hn::Set(d, *result);
  Vector sums[12];
#pragma GCC unroll 12
  for (std::size_t j = 0; j < 12; ++j) sums[j] = hn::Set(d, static_cast<float>(j));
  for (std::size_t step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  Vector total = hn::Zero(d);
#pragma GCC unroll 12
  for (const Vector& sum : sums) total = hn::Add(total, sum);
  *result = hn::GetLane(total);
  return static_cast<double>(steps * 12 * 2 * hn::Lanes(d));
}

/// Reads `count` floats `passes` times, and returns the number of bytes.
double read_through(const float* values, std::size_t count, std::size_t passes, float* result) {
  const Floats d;
  Vector seen[4] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  for (std::size_t pass = 0; pass < passes; ++pass) {
    for (std::size_t i = 0; i < count; i += 8 * hn::Lanes(d)) {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < 8; ++j)
        seen[j % 4] = hn::Or(seen[j % 4], hn::Load(d, values + i + (j * hn::Lanes(d))));
    }
  }
  *result = hn::GetLane(hn::Or(hn::Or(seen[0], seen[1]), hn::Or(seen[2], seen[3])));
  return static_cast<double>(passes * count * sizeof(float));
}

}  // namespace limits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace limits {
namespace {

HWY_EXPORT(multiply_add);
HWY_EXPORT(read_through);

// Each thread's share of memory, which must be far more than the caches hold.
constexpr std::size_t far_floats = std::size_t{64} << 20U;
constexpr std::size_t near_floats = 4096;

/// Does some work on a thread's own memory, and returns how much.
using Job = double (*)(float* memory);

/// A chain of dependent additions advances by one in each cycle.
double count_cycles(float* /*memory*/) {
  constexpr std::size_t steps = 4'000'000;
  std::size_t sum = 0;
  for (std::size_t step = 0; step < steps; ++step) {
#pragma GCC unroll 8
    for (int j = 0; j < 8; ++j) {
      sum += step;
      asm volatile("" : "+r"(sum));
    }
  }
  return 8.0 * steps;
}

double load_words(float* memory) {
  constexpr std::size_t passes = 20'000;
  const volatile auto* const words = reinterpret_cast<const std::uint32_t*>(memory);
  for (std::size_t pass = 0; pass < passes; ++pass) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < near_floats; ++i) static_cast<void>(+words[i]);
  }
  return passes * near_floats;
}

double multiply_floats(float* memory) {
  *memory = 0.5F;
  return HWY_DYNAMIC_DISPATCH(multiply_add)(5'000'000, memory);
}

double read_cache(float* memory) {
  return HWY_DYNAMIC_DISPATCH(read_through)(memory, near_floats, 100'000, memory);
}

double read_memory(float* memory) {
  return HWY_DYNAMIC_DISPATCH(read_through)(memory, far_floats, 1, memory);
}

double write_memory(float* memory) {
  std::fill_n(memory, far_floats, 0.5F);
  return far_floats * sizeof(float);
}

/// Billions of the job's units in a second.
double best_rate(Job job, float* memory, std::size_t threads) {
  double best = 0;
  for (int attempt = 0; attempt < 15; ++attempt) {
    std::vector<double> done(threads);
    const auto start = std::chrono::steady_clock::now();
    {
      std::vector<std::jthread> workers;
      workers.reserve(threads);
      for (std::size_t i = 0; i < threads; ++i)
        workers.emplace_back([&, i] { done[i] = job(memory + (i * far_floats)); });
    }
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    best = std::max(best, done[0] * static_cast<double>(threads) / seconds.count() / 1e9);
  }
  return best;
}

}  // namespace
}  // namespace limits

int main() {
  using namespace limits;
  const std::size_t threads = std::min<std::size_t>(modelkeep::thread_count(), 16);
  const modelkeep::TensorBuffer<float> memory({threads, far_floats});
  std::ranges::fill(memory.values(), 0.5F);
  fmt::print("| Limit | One thread | {} threads |\n", threads);
  const auto print = [&](const char* name, Job job) {
    fmt::print("| {} | {:.1f} | {:.1f} |\n", name, best_rate(job, memory.data(), 1),
               best_rate(job, memory.data(), threads));
  };
  print("Cycles, billions a second", count_cycles);
  print("Multiply-adds in f32, GFLOP/s (f64 has half)", multiply_floats);
  print("Loads of 4 bytes from the first-level cache, billions a second", load_words);
  print("Reading the first-level cache, GB/s", read_cache);
  print("Reading memory, GB/s", read_memory);
  print("Writing memory, GB/s", write_memory);
}
#endif
