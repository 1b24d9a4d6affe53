// The core of a service that scores one customer at a time with a model that XGBoost saved. It reads requests
// such as "basic 3 70.5" from standard input, where a real service would take them from its network library.

#include <modelkeep/error.h>
#include <modelkeep/file.h>
#include <modelkeep/model.h>

#include <iostream>
#include <string>
#include <vector>

using modelkeep::Tensor;

namespace {

double chance_of_leaving(const modelkeep::Model& model, const std::string& plan, double months,
                         double spend) {
  const modelkeep::Table row({{"plan", Tensor(std::vector{plan})},
                              {"months", Tensor(std::vector{months})},
                              {"spend", Tensor(std::vector{spend})}});
  const Tensor probabilities = model.predict_proba(row);
  return probabilities.values<double>()[1];
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: churn_service MODEL\n";
    return 2;
  }
  const modelkeep::Model model = modelkeep::load(argv[1]);
  std::string plan;
  for (double months = 0, spend = 0; std::cin >> plan >> months >> spend;) {
    try {
      std::cout << chance_of_leaving(model, plan, months, spend) << '\n';
    } catch (const modelkeep::InvalidCell& error) {
      std::cout << "bad request: " << error.problem() << '\n';
    }
  }
} catch (const modelkeep::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
