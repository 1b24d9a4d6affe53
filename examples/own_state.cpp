// Keeps a program's own numbers, vectors and matrices in a portable file.

#include <modelkeep/file.h>
#include <modelkeep/verify.h>

#include <Eigen/Core>
#include <iostream>
#include <vector>

int main() {
  Eigen::MatrixXd weights(2, 3);
  weights << 1, 2, 3, 4, 5, 6;
  const std::vector<float> losses = {0.9F, 0.4F};

  modelkeep::Record state;
  state.set("epoch", 2);
  state.set("losses", losses);
  state.set("weights", weights);           // column-major
  state.set("first_row", weights.row(0));  // strided
  modelkeep::save(state, "state.safetensors");

  const modelkeep::Model saved = modelkeep::load("state.safetensors");
  Eigen::MatrixXd restored;
  saved.fields().get_to("weights", restored);
  saved.fields().get_to("first_row", restored.row(1));
  const modelkeep::Tensor only = modelkeep::load_tensor("state.safetensors", "losses");

  std::cout << restored << '\n' << only.values<float>().back() << '\n';
}
