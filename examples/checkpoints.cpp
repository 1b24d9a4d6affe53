// A training loop that carries on where it stopped. Usage: example_checkpoints FOLDER STEPS

#include <modelkeep/checkpoints.h>

#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

namespace {

/// One step of gradient descent towards all ones; returns the loss.
double train(std::vector<double>& weights) {
  double loss = 0;
  for (double& weight : weights) {
    weight += 0.5 * (1 - weight);
    loss += (1 - weight) * (1 - weight);
  }
  return loss;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const std::string folder = argv[1];
  const std::uint64_t steps = std::stoull(argv[2]);
  std::vector<double> weights(4);

  modelkeep::Checkpoints checkpoints(folder,
                                     {.keep_last = 2, .keep_best = 1, .best = modelkeep::Best::lowest});
  std::uint64_t step = 0;
  if (const auto latest = checkpoints.resume()) {
    latest->state.fields().get_to("weights", weights);
    step = latest->step;
  }
  std::cout << "starting after step " << step << '\n';
  while (step < steps) {
    const double loss = train(weights);
    checkpoints.save_async(modelkeep::Record{{"weights", weights}}, ++step, loss);
  }
  checkpoints.wait();
}
