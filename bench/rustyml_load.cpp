// For run_rustyml_load.py: each line of standard input is a path, answered by the seconds that loading it
// took.

#include <chrono>
#include <iostream>
#include <string>

#include "modelkeep/file.h"

int main() {
  for (std::string path; std::getline(std::cin, path);) {
    const auto start = std::chrono::steady_clock::now();
    (void)modelkeep::load(path);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::cout << elapsed.count() << '\n' << std::flush;
  }
}
