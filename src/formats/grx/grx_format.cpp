#include "core/text.h"
#include "formats/format.h"
#include "formats/grx/grx.h"
#include "models/network/network.h"

namespace modelkeep {
namespace {

Match match(const Source& source) {
  constexpr std::string_view magic_of_any_version = grx::magic.substr(0, 3);
  if (match_magic(source, grx::magic) == Match::certain) return Match::certain;
  return text_of(source.head()).starts_with(magic_of_any_version) ? Match::likely : Match::no;
}

bool suits(const Model& model) {
  if (network::is_network(model)) return network::is_network_of(model, "grx");
  return network::flat_record_as_tensors(model).kind() == "tensors";
}

}  // namespace

Format grx_format() {
  return {.name = "grx",
          .extension = ".grx",
          .match = match,
          .decode = decode_with<grx::open>,
          .suits = suits,
          .encode = encode_with<grx::encode>,
          .open = grx::open,
          .encode_contents = grx::encode,
          .holds_weights = true};
}

}  // namespace modelkeep
