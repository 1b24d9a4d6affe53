#include "formats/format.h"

#include "core/text.h"

namespace modelkeep {

const std::vector<Format>& all_formats() {
  static const std::vector<Format> formats = {
      safetensors_format(),
      shards_format(),
      rclib_format(),
      rustyml_network_format(),
      rustyml_json_network_format(),
      rustyml_json_format(),
      rustyml_format(),
      catboost_format(),
      xgboost_format(),
      lightgbm_format(),
      numpy_format(),
      pytorch_format(),
      grx_format(),
      json_format(),
      csv_format(),
  };
  return formats;
}

Decoded decode_all(const TensorReader& reader, bool map) {
  const FileFacts facts = reader.facts();
  return {Model(facts.kind, reader.read_fields(map)).with_notes(reader.notes()), facts.version, facts.type,
          facts.has_checksum, facts.checkpoint};
}

Match match_magic(const Source& source, std::string_view magic) {
  const std::string_view head = text_of(source.head()).substr(0, magic.size());
  return magic.starts_with(head) ? Match::certain : Match::no;
}

std::string origin_text(const Model& model, std::string_view name) {
  const Value* origin = model.fields().find("origin");
  const Value* value =
      origin != nullptr && origin->type() == ValueType::record ? origin->record().find(name) : nullptr;
  return value != nullptr && value->type() == ValueType::text ? value->text() : std::string();
}

}  // namespace modelkeep
