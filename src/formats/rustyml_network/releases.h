#pragma once

#include <optional>
#include <vector>

#include "formats/rustyml/release.h"
#include "formats/rustyml/sidecar.h"
#include "formats/rustyml_network/layer.h"

namespace modelkeep::rustyml_network {

/// The one format that a release reads and writes. Throws UnsupportedFormat for 0.13 and older.
[[nodiscard]] int format_of(rustyml::Release release);

/// Throws StructureMismatch if the `type` option names something other than a network.
void refuse_other_type(const std::string& type);

/// The stated release, or else the oldest that has the format and the layers.
/// Throws StructureMismatch if the stated one cannot have written them.
[[nodiscard]] rustyml::Release release_of(const std::vector<Layer>& layers, int format,
                                          const std::optional<rustyml::StatedRelease>& stated);

/// Makes layers that came from `source` fit a file of `target`, or throws UnsupportedFormat naming what
/// cannot.
void fit_to_release(std::vector<Layer>& layers, rustyml::Release source, rustyml::Release target);

}  // namespace modelkeep::rustyml_network
