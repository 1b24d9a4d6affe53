// Builds layers in code and loads weights into them. Run it with the path of tests/fixtures.

#include <filesystem>
#include <iostream>
#include <vector>

#include "modelkeep/sequential.h"
#include "modelkeep/weights.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];

  modelkeep::Sequential network({6, 3});
  network.add("LSTM", {{"units", 5}, {"activation", "Softsign"}});
  network.load_weights(folder / "rustyml_network/1/lstm.bin");
  network.save_weights("lstm.bin", {.version = "0.17"});
  network.save_weights("lstm.safetensors");  // keeps the layers too

  const std::vector<modelkeep::Tensor> tensors =
      modelkeep::load_weights(folder / "grx/1/xor_mlp.grx", {{2, 2}, {2}, {1, 2}, {1}});
  modelkeep::save_weights(tensors, "copy.grx");

  std::cout << network.size() << " layer, " << tensors.size() << " tensors\n";
}
