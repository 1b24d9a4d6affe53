// Trains an echo state network, saves it for rclib, and goes on learning online from the file.
//
//   example_train_esn MODEL.rclib

#include <modelkeep/esn.h>
#include <modelkeep/file.h>

#include <cmath>
#include <cstdio>
#include <vector>

int main(int argc, char** argv) {
  using modelkeep::Esn;
  const char* const path = argc > 1 ? argv[1] : "sine.rclib";
  std::vector<double> now;
  std::vector<double> next;
  for (int step = 0; step < 1000; ++step) {
    now.push_back(std::sin(0.1 * step));
    next.push_back(std::sin(0.1 * (step + 1)));
  }

  Esn esn({Esn::RandomSparse{.n_neurons = 200, .leak_rate = 0.5, .seed = 7}}, Esn::Ridge{.alpha = 1e-6});
  esn.fit(now, next, /*washout=*/100);
  modelkeep::save(esn.model(), path);

  Esn loaded(modelkeep::load(path));
  const modelkeep::Tensor future = loaded.predict_generative(modelkeep::TensorView(), 10);
  loaded.set_readout(Esn::Rls{.lambda = 0.999});
  loaded.partial_fit(now, next);

  std::printf("ten steps on: %.3f, truly %.3f\n", future.values<double>().back(), std::sin(0.1 * 1009));
}
