// Prints a text classifier's label for each document that is given as an argument.

#include <modelkeep/csv.h>
#include <modelkeep/error.h>
#include <modelkeep/file.h>
#include <modelkeep/model.h>

#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: classify_text MODEL DOCUMENT...\n";
    return 2;
  }
  const modelkeep::Model model = modelkeep::load(argv[1]);
  const std::vector<std::string> documents(argv + 2, argv + argc);
  const modelkeep::Tensor labels = model.predict(documents);
  std::cout << modelkeep::to_csv(modelkeep::Table({{"label", labels}}), false);
} catch (const modelkeep::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
