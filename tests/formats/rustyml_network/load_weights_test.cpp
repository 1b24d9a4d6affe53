#include <gtest/gtest.h>

#include <typeinfo>

#include "modelkeep/sequential.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

namespace fs = std::filesystem;

const fs::path lstm_file = fixture_path("rustyml_network/1/lstm.bin");

Sequential recurrent(const std::string& type = "LSTM", int units = 5) {
  Sequential network({6, 3});
  network.add(type, {{"input_dim", 3}, {"units", units}, {"activation", "Softsign"}});
  return network;
}

void expect_the_crates_answers(const Sequential& network, const fs::path& description) {
  const Record example = read_json(description).record().at("cases").list().at(0).record();
  const std::vector<double> extents = flatten_numbers(example.at("input_shape"));
  const Tensor input(flatten_numbers(example.at("input")), Shape(extents.begin(), extents.end()));
  EXPECT_TRUE(all_close(network.predict(input).to_doubles(), flatten_numbers(example.at("output")), 1e-5));
}

/// The message without the file's name. The error is of exactly this class, and the network stays as it was.
template <class Expected>
std::string failed_load(Sequential network, const fs::path& path) {
  const Record before = network.weights(0);
  try {
    network.load_weights(path);
  } catch (const Error& error) {
    EXPECT_EQ(typeid(error), typeid(Expected)) << error.what();
    EXPECT_EQ(error.place().file, path.string());
    EXPECT_EQ(network.weights(0), before);
    return std::string(error.what()).substr(path.string().size() + 2);
  }
  ADD_FAILURE() << "the file loaded";
  return {};
}

TEST(LoadWeights, FillsANetworkBuiltInCodeFromEveryFormat) {
  const ScratchFolder folder;
  for (const std::string format : {"1", "3", "4"}) {
    const fs::path path = fixture_path("rustyml_network/" + format + "/lstm.bin");
    Sequential network = recurrent();
    network.load_weights(path);
    expect_the_crates_answers(network, fs::path(path).replace_extension(".json"));

    network.save_weights(folder / "net.safetensors");
    Sequential copy = recurrent();
    copy.load_weights(folder / "net.safetensors");
    copy.save_weights(folder / "net.bin");
    EXPECT_EQ(read_bytes(folder / "net.bin"), read_bytes(path));
  }
}

TEST(LoadWeights, GivesTheCratesAnswersAfterAConversion) {
  const ScratchFolder folder;
  for (fs::path path : fixture_files("rustyml_network/1", ".bin")) {
    SCOPED_TRACE(path);
    save(load(path), folder / "net.bin", {.version = "0.17", .durable = false});
    Sequential network = Sequential::from_architecture(path.replace_extension(".json").string());
    network.load_weights(folder / "net.bin");
    expect_the_crates_answers(network, path);
  }
}

TEST(SaveWeights, WritesTheNewestFormatForWeightsSetInCode) {
  Sequential loaded = recurrent();
  loaded.load_weights(lstm_file);
  Sequential network = recurrent();
  network.set_weights(0, loaded.weights(0));

  const ScratchFolder folder;
  network.save_weights(folder / "net.bin");
  EXPECT_EQ(read_bytes(folder / "net.bin").at(5), std::byte{4});
  EXPECT_EQ(load(folder / "net.bin").fields().at("layers"), load(lstm_file).fields().at("layers"));
  EXPECT_THROW(network.save_weights(folder / "net.grx"), UnsupportedFormat);
  EXPECT_THROW(recurrent().save_weights(folder / "unset.bin"), StructureMismatch);
  EXPECT_EQ(folder.names(), std::vector<std::string>{"net.bin"});
}

TEST(LoadWeights, SaysHowTheFileDiffersFromTheNetwork) {
  EXPECT_EQ(failed_load<StructureMismatch>(recurrent().add("ReLU"), lstm_file),
            "layers: expected 2 layers, found 1");
  EXPECT_EQ(failed_load<StructureMismatch>(recurrent("GRU"), lstm_file),
            "layers[0].type: expected GRU, found \"LSTM\"");
  EXPECT_EQ(failed_load<ShapeMismatch>(recurrent("LSTM", 4), lstm_file),
            "layers[0].kernel: expected shape [3, 16], found [3, 20]");
}

TEST(LoadWeights, TellsBadFilesApartAndKeepsTheOldWeights) {
  Sequential network = recurrent();
  network.load_weights(lstm_file);
  const ScratchFolder folder;
  const auto with_byte = [&](std::size_t at, int value) {
    Bytes bytes = read_bytes(lstm_file);
    bytes.resize(std::max(bytes.size(), at + 1));
    bytes[at] = static_cast<std::byte>(value);
    write_bytes(folder / "bad.bin", bytes);
    return folder / "bad.bin";
  };
  for (std::size_t at = 0; at <= 5; ++at) failed_load<UnsupportedFormat>(network, with_byte(at, 9));
  failed_load<StructureMismatch>(network, fixture_path("rustyml_network/headerless/mlp.bin"));
  failed_load<CorruptFile>(network, with_byte(6, 2));
  failed_load<CorruptFile>(network, with_byte(read_bytes(lstm_file).size(), 0));
  failed_load<IoError>(network, folder / "absent.bin");
  failed_load<StructureMismatch>(network, fixture_path("grx/1/xor_mlp.grx"));
}

}  // namespace
}  // namespace modelkeep::testing
