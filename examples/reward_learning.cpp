// Learns to bring a cart to rest at the origin, from rewards alone: nothing tells the network which force
// would have been right. Half way, the network is saved and training continues from the file.
//
//   example_reward_learning cart.rclib

#include <modelkeep/esn.h>
#include <modelkeep/file.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

using modelkeep::Esn;

namespace {

constexpr std::array starts = {-1.0, -0.5, 0.5, 1.0};

/// Lets the network push the cart for four seconds. Returns the mean squared distance from the origin.
double run_trial(Esn& esn, double position, bool explore) {
  constexpr int steps = 20;
  constexpr double seconds_per_step = 0.2;
  double speed = 0;
  double cost = 0;
  esn.reset();
  for (int step = 0; step < steps; ++step) {
    const modelkeep::Tensor action = esn.act(std::vector{position, speed}, explore);
    speed += seconds_per_step * std::clamp(action.values<double>()[0], -2.0, 2.0);
    position += seconds_per_step * speed;
    cost += position * position / steps;
  }
  return cost;
}

void train(Esn& esn, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    // A far start always costs more than a near one, so each has its own key and so its own baseline.
    int key = 0;
    for (const double start : starts) esn.reinforce(-run_trial(esn, start, true), key++);
  }
}

void report(const char* when, Esn& esn) {
  double cost = 0;
  for (const double start : starts) cost += run_trial(esn, start, false) / starts.size();
  std::printf("%s: mean squared distance %.3f\n", when, cost);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  modelkeep::RewardRule rule = modelkeep::RewardRule::burms2015(2);
  rule.noise_amplitude = 0.2;
  rule.baseline_window = 5;
  rule.max_update = 0.05;
  // An NVAR with one lag passes the position and the speed straight to the readout.
  Esn esn({Esn::Nvar{}}, Esn::RewardReadout{.rule = rule, .include_bias = false});
  esn.prepare(2, 1);
  report("untrained", esn);

  train(esn, 250);
  modelkeep::save(esn.model(), argv[1]);
  Esn resumed(modelkeep::load(argv[1]));
  train(resumed, 250);
  report("trained", resumed);
}
