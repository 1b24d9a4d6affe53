// Times a network on raw f32 rows, for run_networks.py: prints the median seconds of one call.
#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "modelkeep/file.h"

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 5) {
    std::cerr << "usage: bench_network_run ARCH.json WEIGHTS IN.f32 OUT.f32 SECONDS\n";
    return 2;
  }
  const modelkeep::Model model = modelkeep::load(arguments[1], {.architecture = arguments[0]});
  std::vector<float> values(std::filesystem::file_size(arguments[2]) / sizeof(float));
  std::ifstream(arguments[2], std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(float)));
  const std::size_t width = model.inputs().width.value_or(1);
  const modelkeep::TensorView rows(values, {values.size() / width, width});

  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  modelkeep::Tensor output = model.predict(rows);
  std::vector<double> times;
  const auto deadline = Clock::now() + Seconds(std::stod(arguments[4]));
  while (times.size() < 3 || Clock::now() < deadline) {
    const auto start = Clock::now();
    output = model.predict(rows);
    times.push_back(Seconds(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  std::ofstream(arguments[3], std::ios::binary)
      .write(static_cast<const char*>(output.data()), static_cast<std::streamsize>(output.bytes().size()));
  std::cout << R"({"seconds": )" << times[times.size() / 2] << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
