// Opens a model, keeps it in the portable file, and runs it on a table.
//   example_forecast examples/data/waves.rclib examples/data/waves.csv waves.safetensors

#include <modelkeep/csv.h>
#include <modelkeep/file.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: example_forecast MODEL TABLE.csv COPY.safetensors\n";
    return 2;
  }
  try {
    const modelkeep::Model model = modelkeep::load(argv[1]);
    modelkeep::save(model, argv[3]);

    const modelkeep::Table table = modelkeep::read_csv(argv[2], {.columns = {{"level"}}});
    const modelkeep::Tensor forecast = model.predict(table);
    std::cout << "next level: " << forecast.values<double>().back() << '\n';
  } catch (const modelkeep::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
