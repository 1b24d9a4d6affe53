// Scores one record of mixed text and numbers, as a service does for each request, and then a file of any
// length. The model is the pipeline of the manual's page on scikit-learn, which takes a soil and a height.

#include <modelkeep/csv.h>
#include <modelkeep/error.h>
#include <modelkeep/file.h>
#include <modelkeep/model.h>
#include <modelkeep/scorer.h>

#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: score_record MODEL DATA.csv ANSWERS.csv\n";
    return 2;
  }
  const modelkeep::Model model = modelkeep::load(argv[1]);

  const modelkeep::Table record({
      {"height", modelkeep::Tensor(std::vector{4.8})},
      {"soil", modelkeep::Tensor(std::vector<std::string>{"loam"})},
  });
  const modelkeep::Tensor label = model.predict(record);
  std::cout << label.values<std::string>()[0] << '\n';

  modelkeep::CsvReader rows(argv[2], {.columns = model.inputs().columns});
  modelkeep::Scorer scorer(model, {.methods = {"predict", "predict_proba"}});
  modelkeep::write_csv(argv[3], [&] { return scorer.next(&rows); });
} catch (const modelkeep::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
