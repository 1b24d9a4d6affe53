// modelkeep's side of run_reservoir.py. Each job prints its measurement and then answers to compare.
//
//   bench_reservoir predict|fit|memory|rls MODEL STEPS
//   bench_reservoir latency MODEL STEPS [CHECKPOINT_FOLDER]

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <fstream>
#include <thread>

#include "modelkeep/checkpoints.h"
#include "modelkeep/esn.h"
#include "modelkeep/file.h"

namespace {

using namespace modelkeep;
using Clock = std::chrono::steady_clock;

constexpr std::size_t washout = 100;
constexpr std::size_t compared_rows = 200;
constexpr std::size_t steps_between_checkpoints = 250;

std::vector<double> series(std::size_t first, std::size_t count) {
  std::vector<double> values;
  for (std::size_t step = first; step < first + count; ++step) {
    const auto time = static_cast<double>(step);
    values.push_back(std::sin(0.1 * time) + (0.5 * std::sin(0.37 * time)));
  }
  return values;
}

template <class Work>
double seconds_for(const Work& work) {
  const auto start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double peak_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

void control_step(Esn& esn, double input, double target) {
  std::array<double, 1> output{};
  esn.step(std::array{input}, output);
  esn.learn(std::array{target});
}

/// The median, the 99th percentile and the longest step of a 1 kHz loop, taking snapshots included.
void print_latencies(Esn& esn, const std::vector<double>& x, const std::vector<double>& y,
                     const std::string& folder) {
  std::optional<Checkpoints> checkpoints;
  if (!folder.empty()) checkpoints.emplace(folder);
  std::vector<double> times;
  for (auto tick = Clock::now(); times.size() < x.size(); tick += std::chrono::milliseconds(1)) {
    std::this_thread::sleep_until(tick);
    const std::size_t step = times.size();
    times.push_back(seconds_for([&] {
      control_step(esn, x[step], y[step]);
      if (checkpoints && (step + 1) % steps_between_checkpoints == 0)
        checkpoints->save_async(esn.model(), step);
    }));
  }
  if (checkpoints) checkpoints->wait();
  std::ranges::sort(times);
  fmt::print("{} {} {}\n", times[times.size() / 2], times[times.size() * 99 / 100], times.back());
}

void run(const std::vector<std::string>& arguments) {
  const std::string& job = arguments.at(0);
  Esn esn(load(arguments.at(1)));
  const std::vector<double> x = series(0, std::stoul(arguments.at(2)));
  const std::vector<double> y = series(1, x.size());
  if (job == "rls" || job == "latency") esn.prepare(1, 1);
  if (job == "latency") return print_latencies(esn, x, y, arguments.size() > 3 ? arguments[3] : "");

  const double seconds = seconds_for([&] {
    if (job == "predict") {
      esn.predict(x);
    } else if (job == "rls") {
      for (std::size_t step = 0; step < x.size(); ++step) control_step(esn, x[step], y[step]);
    } else {
      esn.fit(x, y, washout);
    }
  });
  const Tensor answers = esn.predict_online(series(x.size(), compared_rows));
  fmt::print("{} {}\n", job == "memory" ? peak_bytes() : seconds, fmt::join(answers.values<double>(), " "));
}

}  // namespace

int main(int argc, char** argv) try { run({argv + 1, argv + argc}); } catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
