// A controller that learns its feedforward term while it runs, and can be killed at any moment:
// started again on the same folder, it ends exactly where an unbroken run ends.
//
//   example_control_loop FOLDER STEPS

#include <modelkeep/checkpoints.h>
#include <modelkeep/error.h>
#include <modelkeep/esn.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace {

using modelkeep::Esn;

constexpr std::uint64_t steps_between_checkpoints = 500;

double reference(std::uint64_t step) {
  const double time = 0.02 * static_cast<double>(step);
  return (0.6 * std::sin(time)) + (0.3 * std::sin(2.3 * time));
}

/// Stands in for a motor whose drag the controller does not know.
double drive_motor(double speed, double command) {
  return speed + (0.1 * (command - speed - (speed * std::abs(speed))));
}

Esn new_controller() {
  Esn esn({Esn::RandomSparse{.n_neurons = 100, .leak_rate = 0.5, .include_bias = true}},
          Esn::Rls{.lambda = 0.999, .delta = 0.1, .forgetting_method = Esn::Forgetting::directional});
  esn.prepare(2, 1);
  return esn;
}

void run(const char* folder, std::uint64_t steps) {
  modelkeep::Checkpoints checkpoints(folder);
  Esn esn = new_controller();
  double speed = 0;
  std::uint64_t step = 0;
  if (const auto saved = checkpoints.resume()) {
    const modelkeep::Record& state = saved->state.fields();
    esn = Esn(modelkeep::Model("esn", state.at("controller").record()));
    speed = state.at("speed").number();
    step = saved->step;
  }
  std::printf("starting at step %s\n", std::to_string(step).c_str());

  while (step < steps) {
    const std::array wanted = {reference(step), reference(step + 1)};
    std::array<double, 1> command{};
    esn.step(wanted, command);
    command[0] += 4 * (wanted[0] - speed);  // feedback makes up for what the network gets wrong
    esn.learn(command);                     // and the network learns to need none
    speed = drive_motor(speed, command[0]);
    if (++step % steps_between_checkpoints == 0) {
      checkpoints.save_async(modelkeep::Record{{"controller", esn.model().fields()}, {"speed", speed}}, step);
    }
  }
  checkpoints.wait();
  std::printf("speed %.17g, tracking error %.2e\n", speed, std::abs(reference(step) - speed));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: example_control_loop FOLDER STEPS\n", stderr);
    return 2;
  }
  try {
    run(argv[1], std::strtoull(argv[2], nullptr, 10));
  } catch (const modelkeep::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
