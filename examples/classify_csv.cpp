// Prints a classifier's label and probabilities for each row of a CSV file. The model may be a whole
// scikit-learn pipeline: it knows which columns it needs, which are text, and what to do with missing cells.

#include <modelkeep/csv.h>
#include <modelkeep/error.h>
#include <modelkeep/file.h>
#include <modelkeep/model.h>

#include <iostream>
#include <string>
#include <string_view>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: classify_csv MODEL DATA.csv\n";
    return 2;
  }
  const modelkeep::WorkOptions work{.on_warning = [](std::string_view text) { std::cerr << text << '\n'; }};

  const modelkeep::Model model = modelkeep::load(argv[1]);
  const modelkeep::Table rows = modelkeep::read_csv(argv[2], {.columns = model.inputs().columns});
  const modelkeep::Tensor labels = model.predict(rows, work);
  const modelkeep::Tensor probabilities = model.predict_proba(rows);

  std::vector<modelkeep::Column> answers = {{model.output_names("predict", 1).front(), labels}};
  const std::vector<double> shares = probabilities.to_doubles();
  const std::vector<std::string> names = model.output_names("predict_proba", probabilities.shape()[1]);
  for (std::size_t column = 0; column < names.size(); ++column) {
    std::vector<double> cells;
    for (std::size_t i = column; i < shares.size(); i += names.size()) cells.push_back(shares[i]);
    answers.push_back({names[column], modelkeep::Tensor(cells)});
  }
  std::cout << modelkeep::to_csv(modelkeep::Table(answers));
} catch (const modelkeep::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
