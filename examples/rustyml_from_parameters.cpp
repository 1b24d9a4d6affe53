// Writes a KMeans that Rust loads with KMeans::load_from_path("kmeans.bin").

#include <modelkeep/file.h>

#include <iostream>
#include <vector>

int main() {
  const modelkeep::Tensor centers(std::vector<double>{0, 0, 5, 5}, {2, 2});
  const modelkeep::Model model("kmeans", {{"centers", centers}});
  modelkeep::save(model, "kmeans.bin", {.format = "rustyml", .version = "0.14"});

  const modelkeep::Tensor labels = modelkeep::load("kmeans.bin").predict(std::vector<double>{4, 6});
  std::cout << "cluster " << labels.values<std::int64_t>()[0] << '\n';
}
