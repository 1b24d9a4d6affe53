#include "fuzz/targets.h"

#include <map>

#include "fuzz/array_targets.h"
#include "fuzz/arrow_target.h"
#include "fuzz/field_targets.h"
#include "fuzz/index_target.h"
#include "fuzz/json_lines_target.h"
#include "fuzz/model_targets.h"
#include "fuzz/repair.h"
#include "fuzz/rustyml_targets.h"
#include "fuzz/text_targets.h"

namespace modelkeep::fuzz {

const Target& target_named(std::string_view name) {
  using enum Spelling;
  // Targets with the same functions differ in their seeds.
  static const std::map<std::string_view, Target> targets{
      {"xgboost_binary", {parse_as<xgboost_format>, run_xgboost, binary}},
      {"xgboost_json", {parse_as<xgboost_format>, run_xgboost, text}},
      {"xgboost_ubjson", {parse_as<xgboost_format>, run_xgboost, binary}},
      {"lightgbm", {parse_as<lightgbm_format>, run_lightgbm, text}},
      {"catboost_cbm", {parse_as<catboost_format>, run_catboost, offsets}},
      {"catboost_json", {parse_as<catboost_format>, run_catboost, text}},
      {"pickle", {parse_pickle, run_pickle, binary}},
      {"pytorch_zip", {parse_pytorch, run_pytorch, offsets, repair_zip}},
      {"pytorch_legacy", {parse_pytorch, run_pytorch, binary}},
      {"npy", {parse_as<numpy_format>, run_numpy, binary, repair_npy}},
      {"npz", {parse_as<numpy_format>, run_numpy, offsets, repair_zip}},
      {"safetensors", {parse_safetensors, run_safetensors, text, repair_safetensors}},
      {"shard_index", {parse_shard_index, run_shard_index, text}},
      {"rclib", {parse_as<rclib_format>, run_rclib, binary}},
      {"grx", {parse_as<grx_format>, run_grx, binary}},
      {"rustyml", {parse_as<rustyml_format>, run_rustyml, binary}},
      {"rustyml_types", {parse_rustyml_type, nullptr, binary, nullptr, true}},
      {"rustyml_json", {parse_rustyml_json, run_rustyml_json, text}},
      {"rustyml_network", {parse_as<rustyml_network_format>, run_rustyml_network, binary}},
      {"sidecar", {parse_sidecar_text, run_sidecar, text}},
      {"architecture", {parse_architecture, run_architecture, text, nullptr, true}},
      {"fields", {parse_forged, run_forged, binary, nullptr, true}},
      {"csv", {parse_csv, run_csv, text}},
      {"csv_pipe", {parse_csv_pipe, nullptr, text}},
      {"json_lines", {read_json_lines, nullptr, text}},
      {"arrow", {parse_arrow, nullptr, offsets}},
      {"time", {parse_time, nullptr, text}},
      {"token_pattern", {parse_token_pattern, nullptr, text}},
      {"documents", {parse_document, run_documents, text}},
  };
  return targets.at(name);
}

}  // namespace modelkeep::fuzz
