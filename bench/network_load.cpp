// Prints the median seconds of loading weights, the seconds of the first answer to a row of ones, and that
// answer.

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <vector>

#include "modelkeep/sequential.h"

namespace {

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: bench_network_load ARCH.json WEIGHTS\n";
    return 2;
  }
  auto network = modelkeep::Sequential::from_architecture(argv[1]);
  const auto load = [&] { network.load_weights(argv[2]); };
  load();
  std::array loads = {seconds_of(load), seconds_of(load), seconds_of(load)};
  std::ranges::sort(loads);

  const std::vector<float> row(network.model().inputs().width.value_or(0), 1);
  modelkeep::Tensor outputs;
  std::cout << loads[1] << ' ' << seconds_of([&] { outputs = network.predict(row); });
  for (const double output : outputs.to_doubles()) std::cout << ' ' << output;
  std::cout << '\n';
}
